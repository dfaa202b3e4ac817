"""Takes one run from the queue to its results, in a thread of the worker."""

import shutil
import sys
import time
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress

from dro.data.encoding import Encoding
from dro.errors import UserError, for_the_log, is_out_of_memory
from dro.files import write_json
from dro.groups.splits import Role
from dro.runs.arrays import write_tensors
from dro.runs.memory import forget_rows
from dro.runs.planning import encodings_of, make_plan
from dro.runs.problems import Material, material_of
from dro.runs.progress import CancelledError, Reporter, progress
from dro.runs.records import State, Status
from dro.runs.store import Run, store_lock
from dro.runs.views.results import Results
from dro.runs.views.summary import summarise
from dro.runs.worker import extras, tasks
from dro.runs.worker.crew import Crew
from dro.runs.worker.pools import Pool, submit_with_retry
from dro.training.problem import Model, Problem, Trained


def conduct(run: Run, crew: Crew) -> None:
    """Whatever happens, the run ends in a state with a cause, and leaves the queue."""
    ending = None
    try:
        _conduct(run, crew)
    except CancelledError:
        ending = Status(State.CANCELLED)
    except Exception as error:
        ending = Status(State.FAILED, _cause(error)) if run.folder.exists() else Status(State.CANCELLED)
    with store_lock():
        status = run.written_status
        if status.state == State.QUEUED and ending is None:
            return  # It was resumed meanwhile.
        with suppress(OSError):
            if status.state == State.FINISHED:
                write_json(run.folder / "extras.json", {"cause": ending.cause if ending else ""})
            elif ending:
                run.write_status(ending)
        run.ticket.unlink(missing_ok=True)
    forget_rows()


def _conduct(run: Run, crew: Crew) -> None:
    if run.cancelled and run.written_status.active:
        raise CancelledError
    material = material_of(run)
    folds = range(run.record.folds)
    encoders = encodings_of(run.plan) if run.planned else [material.fit_encoding(fold) for fold in folds]
    problems = [material.problem(fold, encoders[fold]) for fold in folds]
    if run.written_status.state != State.FINISHED:
        with crew.hire(run.record.experiment.training.device, run.record.scheduler) as (pool, device):
            if not run.planned:
                plan = make_plan(material, encoders, problems, device, pool.slots)
                write_json(run.folder / "plan.json", plan.model_dump(mode="json"))
            seconds = _train(run, crew, pool, device[0], material, encoders, problems)
        write_json(run.folder / "summary.json", summarise(Results(run, material), seconds))
        run.write_status(Status(State.FINISHED))
        shutil.rmtree(run.folder / "live", ignore_errors=True)
    extras.add(Results(run, material), problems, crew)


def _train(
    run: Run, crew: Crew, pool: Pool, device: str, material: Material, encoders: list[Encoding], problems: list[Problem]
) -> float:
    """Train the stacks that are not stored yet, and return the seconds taken."""
    waiting = sorted(set(range(len(run.plan.stacks))) - set(run.finished_stacks()), reverse=True)
    (run.folder / "live").mkdir(exist_ok=True)
    for number in waiting:
        (run.folder / "live" / f"{number}.json").unlink(missing_ok=True)
    started = time.time()
    run.write_status(Status(State.RUNNING, started=started, done_before=progress(run).done))
    shared = [pool.share(problem) for problem in problems]
    under_way: dict[Future[Trained], Reporter] = {}
    try:
        while waiting or under_way:
            while waiting and len(under_way) < crew.share_of(pool):
                stack = run.plan.stacks[number := waiting.pop()]
                models = list(map(Model, stack.settings, stack.seeds))
                reporter = Reporter(Run(run.folder), number, [setting.objective for setting in stack.settings])
                watcher = reporter if pool.local else None
                future = submit_with_retry(pool, tasks.train_stack, shared[stack.fold], models, device, watcher)
                under_way[future] = reporter
            for future in wait(under_way, timeout=0.1, return_when=FIRST_COMPLETED).done:
                reporter, trained = under_way.pop(future), future.result()
                fold = run.plan.stacks[reporter.number].fold
                for name, role in (("validation", Role.VALIDATION), ("test", Role.TEST)):
                    trained[name] = material.decoded(trained[name], encoders[fold], fold, role)
                write_tensors(run.stack_file(reporter.number), trained)
                reporter(1.0, {"merit": trained["curve_merit"].T})
            if run.cancelled:
                raise CancelledError
    finally:
        for future in under_way:
            future.cancel()
    return time.time() - started


def _cause(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, BrokenExecutor):
        return "A training process was killed twice, perhaps for lack of memory."
    if is_out_of_memory(error):
        return "Even one model does not fit in memory. Use a smaller network, batch or table."
    if isinstance(error, OSError) and error.strerror:
        return f"The run could not be saved: {error.strerror}."
    print(for_the_log(error), file=sys.stderr, flush=True)
    return f"An unexpected {type(error).__name__} stopped training: {str(error)[:300]}"
