/*
 * The archives of elfutils 0.192 (Debian 13) call these and do not hold them. Each is the libc
 * function of that name, on a tree whose first member is its root. PROVIDE yields to a real one.
 */
EXTERN(tsearch tfind tdelete)
PROVIDE(eu_tsearch = tsearch);
PROVIDE(eu_tfind = tfind);
PROVIDE(eu_tdelete = tdelete);
PROVIDE(eu_search_tree_init = static_tree_init);
PROVIDE(eu_search_tree_fini = static_tree_deinit);
