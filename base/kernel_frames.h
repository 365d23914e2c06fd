/* What the name of a kernel function says about the stack that it is in. */
#pragma once

#include <stdbool.h>

/*
 * A pattern that ends in '*' matches every name that starts with it. Any other matches a whole
 * name, with or without a compiler's suffix such as ".isra.0".
 */
bool frame_matches(const char *pattern, const char *name);

enum kernel_frame_role {
	KERNEL_FRAME_PLAIN,
	KERNEL_FRAME_TRACER,    /* it belongs to the tracer, and is dropped from the leaf end */
	KERNEL_FRAME_IRQ_ENTRY, /* an interrupt came in here */
	KERNEL_FRAME_OWN_WORK,  /* the interrupt is over, and the thread works for itself again */
	KERNEL_FRAME_TIMER_FN,  /* it runs an expired timer, on whichever thread is at hand */
	KERNEL_FRAME_DEFERRED,  /* it finishes a wake that began on another CPU */
};

enum kernel_frame_role kernel_frame_role(const char *name);
