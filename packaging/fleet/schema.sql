-- The rows of `wakechain export --format csv`. Run this on each server of the cluster `wakechain`.
-- Saves overlap, so a row can come twice. The one with the greater length wins.
CREATE DATABASE IF NOT EXISTS wakechain;

CREATE TABLE IF NOT EXISTS wakechain.waits_here (
    id String,
    kind String,
    time String,
    start_ns UInt64,
    host String,
    cgroup String,
    process String,
    pid UInt32,
    thread String,
    tid UInt32,
    length_ns UInt64,
    waited_for String,
    object String,
    waker String,
    stack String,
    part UInt32,
    cause_kind String,
    cause_process String,
    cause_function String,
    cause String,
    cause_ns UInt64,
    day Date DEFAULT toDate(substring(time, 1, 10))
) ENGINE = ReplacingMergeTree(length_ns) PARTITION BY toYYYYMM(day) ORDER BY (day, host, id, part);

-- A host's rows are all on one shard, where its repeats can meet.
CREATE TABLE IF NOT EXISTS wakechain.waits AS wakechain.waits_here
ENGINE = Distributed(wakechain, wakechain, waits_here, cityHash64(host));
