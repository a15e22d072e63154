import os

# Taken now, since tests replace them.
environ, open_file, read, write, close = os.environ, os.open, os.read, os.write, os.close
FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT
MOST_TESTS = 100

file = open_file("$SWITCHES", os.O_RDONLY)
switches = {int(word) for word in read(file, 1 << 20).split()}
close(file)
told = {}


def mark(site):
    tests = told.setdefault(site, set())
    if len(tests) >= (MOST_TESTS if site > 0 else 1):
        return
    test = environ.get("PYTEST_CURRENT_TEST", "").partition("[")[0]
    if test not in tests:
        tests.add(test)
        names = test.partition(" (")[0].split("::")
        file = open_file("$MARKS", FLAGS, 0o666)
        write(file, ("%d\t\t%s\t%s\n" % (site, names[0], names[-1])).encode("utf-8", "replace"))
        close(file)


def on(site):
    mark(site)
    return site in switches


def alter(site, is_on, value):
    kind = type(value)
    is_collection = kind in (list, tuple, dict, set, frozenset)
    if value is None or is_collection and not value:
        return value
    mark(-site)
    if not is_on:
        return value
    if kind is bool:
        return not value
    if kind in (int, float):
        return value + 1
    if kind is str:
        return "?" + value + "?"
    if kind is bytes:
        return b"?" + value + b"?"
    return kind() if is_collection else None
