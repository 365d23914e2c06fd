"""usage: check.py PORT SECONDS

Asks a server for sums, and stops at a wrong one. Prints how many were right.
"""

import http.client
import sys
import time

from tally import tally

connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
end, count = time.monotonic() + float(sys.argv[2]), 0
while time.monotonic() < end:
    connection.request("GET", f"/{count}")
    if (reply := connection.getresponse().read()) != str(tally(count, 20)).encode():
        sys.exit(f"/{count} was answered with {reply!r}")
    count += 1
print(count)
