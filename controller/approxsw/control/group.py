"""Up to 64 consecutive tasks of a job, which share a bank."""

from approxsw.control import progress
from approxsw.control.duplication import Duplication
from approxsw.control.similarity import Matrix
from approxsw.policy.tracking import TrackedGroup
from approxsw.wire.messages import GroupState, Open, Status, task_bit


class TaskGroup(TrackedGroup):
    """Merges two accounts of its tasks: the switch's registers, and the master's verdicts."""

    def __init__(self, number: int, opening: Open, bank_slots: int) -> None:
        super().__init__(number, opening.sizes)
        self._bank_slots = bank_slots
        self.state: GroupState = opening.state
        self.restarted = 0
        self.parts: dict[int, tuple[int, int]] = {}
        """For each task that runs in parts, those that have finished and all of them."""
        self.serial = -1

        self.status: Status | None = Status.NO_BANK
        """None while its bank is being cleared."""
        self.bank: int | None = None
        self.duplication: Duplication | None = None
        self.matrix: Matrix | None = None
        self.matrix_read_at: float | None = None
        self.window: int | None = None
        self._past_windows: Matrix | None = None

        self._words = b""
        self._verdicts = opening.state

    @property
    def all_closed(self) -> bool:
        return self._verdicts.closed.bit_count() >= len(self.tasks)

    def begin_round(self) -> None:
        """Fixes the verdicts for this round, whose reading is sure to hold their final totals."""
        self._verdicts = self.state
        self._words = b""

    def store_progress(self, words: bytes) -> None:
        self._words = words

    def store_similarity(self, words: bytes) -> None:
        self.matrix = Matrix(words, len(self.tasks), self._bank_slots, self._past_windows)

    def close_window(self, words: bytes) -> None:
        self.store_similarity(words)
        self._past_windows = self.matrix

    def end_round(self, now: float, *, owed_is_known: bool = True) -> None:
        """Updates the tasks from this round's registers and verdicts."""
        readings = dict(progress.decode(self._words))
        for slot, task in enumerate(self.tasks):
            task.proxied = bool((self._verdicts.proxied | self.restarted) & task_bit(task.id))
            if task.finished or task.proxied:
                continue
            closed = bool(self._verdicts.closed & task_bit(task.id))
            if reading := readings.get(slot):
                # One reducer's ACK clears a bit that it shares, so any congestion must then excuse.
                owed = reading.owed or not owed_is_known
                self.record(task, reading._replace(done=reading.done or closed, owed=owed), now)
            elif closed:  # Its totals were never seen, so it is no one's peer.
                task.finished, task.started = True, False

    def shared_keys(self, task: int) -> dict[int, int]:
        if self.matrix is None:
            return {}
        return dict(enumerate(self.matrix.shared_keys(task - self.first_task), self.first_task))
