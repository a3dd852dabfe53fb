"""How a command that starts a run goes."""

from foldwise.cli.flags import Flags
from foldwise.cli.options import Making, Reading
from foldwise.cli.shorthand import Spec


def run(method: str, data: str, fields: Spec, flags: Flags, reading: Reading, output: Making) -> str | None:
    """Reads the data, starts the run by this method of the client, waits and shows it. Gives its verdict, if any."""
    # Only now, so that `--help` is quick.
    from foldwise.cli.session import check_data, open_session

    check_data(data, reading)
    with open_session(flags, output, will_run=True) as session:
        dataset = session.dataset(data, reading)
        ended = session.carry_out(lambda: getattr(session.client, method)(dataset, wait=False, **fields))
        session.show(ended)
    return getattr(ended.result, "verdict", None)
