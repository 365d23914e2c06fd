-- The same table for DuckDB, from the CSV files in the working folder.
CREATE VIEW waits AS
SELECT DISTINCT ON (host, id, part) *, CAST(time AS DATE) AS day
FROM read_csv('*.csv', header = true, allow_quoted_nulls = false, types = {
    'host': 'VARCHAR', 'process': 'VARCHAR', 'thread': 'VARCHAR', 'object': 'VARCHAR',
    'waker': 'VARCHAR', 'cause_process': 'VARCHAR'
})
ORDER BY length_ns DESC;
