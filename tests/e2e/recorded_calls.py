"""Reads a rank's recorded calls, apart from the program's own reader."""
from collections import namedtuple

OPS = ("meet open close sync view info atomic size preallocate get_size seek write read wait "
       "delete p_open p_close p_sync p_seek p_truncate p_allocate p_write p_read p_unlink "
       "p_rename").split()
Call = namedtuple("Call", "pause library own op flags handle offset count moved type etype request "
                          "path group hints outcome")
PATH, GROUP, HINT, TYPE, CALL, REPEAT = range(1, 7)


def notes(path):
    data = iter(path.read_bytes().split(b"\n", 1)[1])

    def number():
        bits = shift = 0
        while (byte := next(data)) > 127:
            bits, shift = bits | (byte & 127) << shift, shift + 7
        bits |= byte << shift
        return ~(bits >> 1) if bits & 1 else bits >> 1

    try:
        while True:
            kind, numbers = number(), [number() for _ in range(number())]
            yield kind, numbers, bytes([next(data) for _ in range(number())]).decode()
    except StopIteration:
        return


def calls(path, most=5000):
    """With whole offsets, the file's name, and what the slots held. A type is its numbers from the
    kind on. Repetition is unfolded up to `most` calls."""
    slots = {kind: {} for kind in (PATH, GROUP, HINT, TYPE)}
    noted, offsets, files, result = [], {}, {}, []

    def add(call):
        noted.append(call)
        op, key = OPS[call.op], (call.op, call.handle)
        offsets[key] = offsets.get(key, 0) + call.offset
        name = slots[PATH].get(call.path, "").rsplit("/")[-1]
        if op.endswith("open"):
            files[call.handle] = name
        elif op not in ("delete", "p_unlink", "p_rename"):
            name = "" if op == "meet" else files[call.handle]
        result.append(call._replace(
            op=op, offset=offsets[key], path=name, type=slots[TYPE].get(call.type),
            hints=slots[HINT].get(call.hints), group=slots[GROUP].get(call.group, call.group)))

    for kind, numbers, text in notes(path):
        if kind in slots:
            slots[kind][numbers[0]] = numbers[1:] or text
        elif kind == CALL:
            add(Call(*numbers, *[0] * (len(Call._fields) - len(numbers))))
        elif kind == REPEAT:
            period, count, *sums = numbers
            for i in range(min(count, most - len(noted))):
                turns = len(range(i % period, count, period))
                pause, library, own = (sum // turns for sum in sums[i % period * 3:][:3])
                add(noted[-period]._replace(pause=pause, library=library, own=own))
    return result
