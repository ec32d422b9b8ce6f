import json
import os
import socket


def ask(*request):
    link = socket.socket(socket.AF_UNIX)
    link.connect(os.environ["STANDIN_BOARD"])
    link.sendall(json.dumps(request).encode() + b"\n")
    answer = json.loads(link.makefile().readline())
    link.close()
    return answer
