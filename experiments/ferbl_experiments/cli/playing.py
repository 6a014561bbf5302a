"""`ferbl play`, `ferbl advise`, `ferbl chart` and `ferbl rules`."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.grading import print_grade
from ferbl_experiments.text import printable

if TYPE_CHECKING:
    from ferbl_agents.entrants import Entrant
    from ferbl_env.rules import Rules

_MOVES_HELP = (
    'The decisions so far, such as "viso pass viso raise 2". Forced payments are not moves.'
)


def play(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SPEC",
            help="Your opponents, repeated to fill the table. By default expert where there is "
            f"one, else expert-search. {options.SPECS_HELP}",
        ),
    ] = None,
    deals: Annotated[int | None, typer.Option(help="Leave after this many deals.")] = None,
    seat: Annotated[
        int | None, typer.Option(help="Keep this seat, from 0. By default the deal goes round.")
    ] = None,
    web: Annotated[
        bool, typer.Option("--web", help="Play in a browser. This needs the extra 'web'.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(help="Serve --web on this port, or 0 for any.", show_default="8041, if free"),
    ] = None,
    browse: Annotated[bool, typer.Option(help="Open the browser for --web.")] = True,
    trust_host: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Also answer --web behind the proxy at this HOST or HOST:PORT."
        ),
    ] = None,
    fast: Annotated[bool, typer.Option("--fast", help="Do not pause between moves.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The hand history. By default a new file under ./runs."),
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: Annotated[
        int | None, typer.Option(help="The same seed deals the same cards.", show_default="fresh")
    ] = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Play against agents, in the terminal or in a browser."""
    from ferbl_agents.entrants import generation_of
    from ferbl_agents.storage.files import new_run_path
    from ferbl_env.core import checked_seed
    from ferbl_env.errors import whole_number
    from ferbl_env.threads import one_library_thread
    from ferbl_experiments.app.session import Seating, Session, in_a_long_match
    from ferbl_experiments.app.terminal.screen import Screen
    from ferbl_experiments.app.terminal.terminal_game import Keyboard, TerminalGame
    from ferbl_experiments.histories.hands import writing_hands

    game, entrants = _entered(specs or [], rules, players, changes, in_a_long_match)
    seed, deals = checked_seed(seed), None if deals is None else whole_number("deals", deals, 1)
    if (port is not None or trust_host is not None) and not web:
        raise typer.BadParameter(f"{'--trust-host' if port is None else '--port'} needs --web")
    with contextlib.ExitStack() as stack:
        if as_json:
            stack.enter_context(output.results_only())
        listener, grade = None, None
        if web:
            from ferbl_experiments.app.web import server
            from ferbl_experiments.app.web.choices import Roster
            from ferbl_experiments.app.web.room import Room

            trusted = None if trust_host is None else server.checked_host(trust_host)
            listener = stack.enter_context(server.listening(port))
        with output.results_only() if web else contextlib.nullcontext():
            seating = Seating(game, entrants, seat)
        stack.enter_context(one_library_thread())
        keyboard, path = Keyboard(), out or new_run_path("play", ".jsonl")
        screen, replaces = Screen(paced=keyboard.is_terminal and not fast), path.exists()
        writing = writing_hands(path, game, seed, overwrite, generation_of(seating.entrants))
        with contextlib.suppress(EOFError), writing as history:
            sessions = [Session(game, seating, seed, history)]
            if listener:
                screen.address(server.address_of(listener), path)
                roster = Roster(entrants)
                room = functools.partial(Room, sessions, roster, history, seat, deals)
                grade = server.serve(listener, roster, room, fast, browse, trusted)
            else:
                screen.welcome(game, path)
                TerminalGame(sessions[0], screen, keyboard).run(deals)
            played = [session for session in sessions if session.deals]
            if replaces and not played:
                raise EOFError  # so that an empty history does not replace the older one
        saved = path if played or (out and not replaces) else None
        if not saved and not replaces:
            path.unlink()
        if grade:
            output.say()
            print_grade(grade)
        for session in played or sessions[:1]:
            screen.goodbye(session, saved)
    if as_json:
        later = {"later_tables": [session.as_dict() for session in sessions[1:]]} if web else {}
        output.print_json({**sessions[0].as_dict(), "history": saved and str(saved), **later})


def advise(
    spec: options.SpecArgument,
    cards: Annotated[
        str,
        typer.Option(help='The cards of the seat to act, in dealt order: "Ah Kh 9h 7b".'),
    ],
    moves: Annotated[str, typer.Option(help=_MOVES_HELP, show_default=False)] = "",
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Show what an agent does with one hand in one spot, what each move is worth, and why."""
    from ferbl_env.moves import move_name
    from ferbl_env.views import describe_history
    from ferbl_experiments.app.advice import advise as adviser
    from ferbl_experiments.app.advice.reading import describe_odds

    game, (entrant,) = _entered([spec], rules, players, changes)
    with output.results_only():
        advice = adviser.Advice(entrant, cards, moves, seed)
    if as_json:
        output.print_json(advice.as_dict())
        return
    view = advice.view
    output.say(f"{game}: seat {view.seat} is to act {describe_history(view.history)}")
    output.say(f"Pot {view.pot}, {view.to_call} to call")
    output.say(f"Hand: {' '.join(view.cards)}, {adviser.describe_hand(view.cards, game)}")
    output.say(f"Chance to win: {describe_odds(advice.odds)}")
    reading, reader = advice.reading, printable(advice.reader.name)
    output.say(f"If all seats play as {reader} does, that chance is {reading.odds()}")
    for rival in reading.ranges:
        output.say(f"Seat {rival.seat}: {rival}")
    rows = (
        [move_name(view, action), f"{chance:.1%}", reading.worth(action)]
        for action, chance in advice.probabilities.items()
    )
    column = f"of {advice.asks} answers" if advice.asks else "probability"
    headers = [f"{printable(entrant.name)} plays", column, "worth in visos"]
    output.print_table(headers, rows, left=[0])
    if advice.reach < adviser.RARE_REACH:
        output.say(
            f"With these cards it makes this seat's earlier moves {advice.reach:.1%} of the time, "
            "so its answer may mean little."
        )


def chart(
    spec: options.SpecArgument,
    moves: Annotated[
        str | None,
        typer.Option(
            help=f"{_MOVES_HELP} By default the first decision on four cards, "
            "after the agent's commoner moves at entry."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A PNG, SVG or PDF file, or a folder for chart.png. "
            "By default a new file under ./runs.",
        ),
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Draw a strategy: which two cards enter from each seat, and what four do in one spot."""
    from ferbl_agents.storage.files import new_run_path, prepare_new_file
    from ferbl_experiments.app.advice.chart import make_chart

    _, (entrant,) = _entered([spec], rules, players, changes)
    if out and (out.is_dir() or not out.suffix):
        out /= "chart.png"
    options.check_picture(out)
    if out and out.exists():
        prepare_new_file(out, overwrite)
    with output.results_only():
        result = make_chart(entrant, moves, seed)
    from ferbl_experiments.app.advice.drawing import draw_chart  # matplotlib is slow to import

    prepare_new_file(path := out or new_run_path("chart", ".png"), overwrite)
    draw_chart(result, path)
    if as_json:
        output.print_json({"picture": str(path), **result.as_dict()})
    else:
        output.say(f"Written to {path}")


def rules(
    source: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Print the rules in force, with the ranking of hands and how rare each is."""
    from ferbl_env.provenance import versions
    from ferbl_experiments.console import Printer
    from ferbl_experiments.rulebook import hand_kinds

    game = options.chosen_rules(source, players, changes)
    if as_json:
        kinds = [kind._asdict() for kind in hand_kinds(game)]
        output.print_json({**game.as_dict(), "hands": kinds, "versions": versions()})
        return
    printer = Printer()
    printer.say(f"Ferbl: {game}", "bold")
    printer.rules(game)


def _entered(
    specs: list[str],
    rules: str | None,
    players: int | None,
    changes: list[str] | None,
    adjusted: "Callable[[Rules, list[Entrant]], Rules]" = lambda rules, _: rules,
) -> "tuple[Rules, list[Entrant]]":
    """Return the rules that the flags or else the specs ask for, and the specs entered for them."""
    from ferbl_agents.entrants import default_rules, resolve

    given = {spec: resolve(spec) for spec in specs}  # a spec that is repeated is loaded once
    game = options.chosen_rules(rules, players, changes, lambda: default_rules(given.values()))
    game = adjusted(game, list(given.values()))
    entered = {spec: resolve(entrant, game) for spec, entrant in given.items()}
    return game, [entered[spec] for spec in specs]
