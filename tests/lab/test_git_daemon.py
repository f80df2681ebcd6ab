import socket
from concurrent.futures import ThreadPoolExecutor


def test_the_git_server_answers_every_connection_of_a_burst(git_daemon):
    commit = git_daemon.repo("burst").commit({"a": "a"})
    request = b"git-upload-pack /burst.git\0host=localhost\0"

    def first_line(_):
        with socket.create_connection(("127.0.0.1", git_daemon.port)) as connection:
            # In two writes, as Argo CD sends it.
            connection.sendall(b"%04x" % (len(request) + 4))
            connection.sendall(request)
            return connection.makefile("rb").readline()

    with ThreadPoolExecutor(60) as pool:
        assert all(commit.encode() in line for line in pool.map(first_line, range(120)))
