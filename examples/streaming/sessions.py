from stages import run

GAP_SECONDS = 1800


def map_line(line):
    time, user, _ = line.split()
    yield user, time.zfill(10)  # Padded, so that a user's hits sort by time.


def reduce_group(user, values):
    visit = []
    for time in (int(text) for (text,) in values):
        if visit and time - visit[-1] > GAP_SECONDS:
            yield user, visit[0], visit[-1], len(visit)
            visit = []
        visit.append(time)
    yield user, visit[0], visit[-1], len(visit)


run(map_line, reduce_group)
