import ctypes
import time

pq = ctypes.CDLL("libpq.so.5")
pq.PQconnectdb.restype = pq.PQexec.restype = ctypes.c_void_p
db = ctypes.c_void_p(pq.PQconnectdb(b"application_name=holder"))


def sql(text: str) -> None:
    pq.PQclear(ctypes.c_void_p(pq.PQexec(db, text.encode())))


while True:
    sql("BEGIN; UPDATE accounts SET balance = 0 WHERE id = 1")
    time.sleep(0.5)
    sql("COMMIT")
    time.sleep(0.01)
