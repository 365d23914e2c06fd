#!/usr/bin/env bash
# Whether the recorder's threads keep up with 128 CPUs that make 4 million events a second.
# shellcheck source=scripts/bench/lib.bash
source "$(dirname "$0")/lib.bash"

LENGTH=5
for ((round = 0; round < RUNS; round++)); do feed-rings 128 4000000 $LENGTH fed.data; done >runs
column() { cut -d ' ' -f "$1" runs | median; }
expect_equal "$(wakechain dump fed.data | grep -Ec '^[0-9.]+ (switch|wake) ')" "$(column 1)"

table "$LENGTH s of 128 rings at 4 million events a second"
row 'million events a second, filling the rings included' "$(calc "$(column 1) / $(column 2) / 1e6")" '>=' 4
row '% of a CPU: the drain' "$(calc "100 * $(column 3) / $LENGTH")" '<' 100
row '% of a CPU: the translator' "$(calc "100 * $(column 4) / $LENGTH")" '<' 100
row '% of a CPU: compressing and writing' "$(calc "100 * $(column 5) / $LENGTH")" '<' 100
