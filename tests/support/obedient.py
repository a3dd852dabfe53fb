"""A child process that does as it is told."""

import time


def serve(pipe):
    held = []
    while True:
        order = pipe.recv_bytes()
        if order == b"hog":
            held.append(b"x" * 300 * 2**20)
        if order in (b"hog", b"hang"):
            time.sleep(600)
        pipe.send(len(order))
