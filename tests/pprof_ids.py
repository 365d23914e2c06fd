"""usage: pprof_ids.py FIELD <PROFILE

Prints the id of each message in that field of a profile, which must not be compressed.
"""

import io
import sys


def read_number(stream):
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return number | byte << shift


def fields(data):
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        tag, value = read_number(stream), read_number(stream)
        yield tag >> 3, stream.read(value) if tag & 7 == 2 else value


for field, message in fields(sys.stdin.buffer.read()):
    if field == int(sys.argv[1]):
        print(dict(fields(message))[1])
