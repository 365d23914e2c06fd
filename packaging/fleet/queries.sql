-- Five questions, for ClickHouse and for DuckDB. FINAL makes the one leave out repeated rows, and is
-- only an alias to the other. Days are in UTC, so today() needs a server that is set to that.

-- 1. Which causes have grown since yesterday?
SELECT kind, cause, cause_function,
    round(sum(CASE WHEN day = today() THEN cause_ns ELSE 0 END) / 1e9, 3) AS today_s,
    round(sum(CASE WHEN day < today() THEN cause_ns ELSE 0 END) / 1e9, 3) AS yesterday_s
FROM waits FINAL WHERE day >= today() - 1
GROUP BY kind, cause, cause_function ORDER BY today_s - yesterday_s DESC, kind LIMIT 10;

-- 2. On which hosts?
SELECT host, kind, cause,
    round(sum(CASE WHEN day = today() THEN cause_ns ELSE 0 END) / 1e9, 3) AS today_s,
    round(sum(CASE WHEN day < today() THEN cause_ns ELSE 0 END) / 1e9, 3) AS yesterday_s
FROM waits FINAL WHERE day >= today() - 1
GROUP BY host, kind, cause ORDER BY today_s - yesterday_s DESC, kind LIMIT 10;

-- 3. What were the worst cases, and the main cause of each?
SELECT time, host, process, waited_for, round(length_ns / 1e9, 3) AS seconds, cause, cause_function
FROM waits FINAL WHERE day >= today() - 1 AND part = 1
ORDER BY length_ns DESC, id LIMIT 10;

-- 4. Which programs hold up which others?
SELECT cause_process, process, cause_kind, count(DISTINCT host) AS hosts,
    round(sum(cause_ns) / 1e9, 3) AS seconds
FROM waits FINAL WHERE day >= today() - 1 AND kind = 'wait'
GROUP BY cause_process, process, cause_kind ORDER BY seconds DESC LIMIT 10;

-- 5. In which hours of the day does it happen, and on how many hosts?
SELECT substring(CAST(time AS VARCHAR), 12, 2) AS utc_hour, count(DISTINCT day) AS days,
    count(DISTINCT host) AS hosts, count(*) AS cases, round(max(length_ns) / 1e9, 3) AS longest_s
FROM waits FINAL WHERE day >= today() - 7 AND part = 1
GROUP BY utc_hour ORDER BY utc_hour;
