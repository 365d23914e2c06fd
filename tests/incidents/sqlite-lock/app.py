import multiprocessing
import sqlite3


def write() -> None:
    db = sqlite3.connect("planted_orders.db", isolation_level=None, timeout=60)
    while True:
        db.execute("INSERT INTO orders VALUES ('new')")


for _ in range(3):
    multiprocessing.get_context("fork").Process(target=write).start()
