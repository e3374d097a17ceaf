"""The shell's prompt, on prompt_toolkit."""

from platformdirs import user_state_path
from prompt_toolkit import PromptSession
from prompt_toolkit.filters import completion_is_selected, is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from graphdb.cli.completion import ShellCompleter
from graphdb.cli.printing import say
from graphdb.cli.session import COMMANDS, Session
from graphdb.cli.statements import split_statements

_PROMPT = "graphdb> "


def converse(session: Session) -> None:
    """Read and carry out statements until the user leaves."""
    prompt = PromptSession[str](
        _PROMPT,
        multiline=True,
        prompt_continuation="...> ".rjust(len(_PROMPT)),
        history=_history(),
        key_bindings=_key_bindings(),
        complete_while_typing=False,
    )
    with session.opening() as database:
        prompt.completer = ShellCompleter(database, COMMANDS)
    say("Type a query or SQL, ending with ; or an empty line. .help lists the commands.")
    while not session.is_over:
        try:
            statements, rest = split_statements(prompt.prompt())
            for statement in filter(None, [*statements, rest.strip()]):
                if not session.execute(statement):
                    break
        except KeyboardInterrupt:
            say("Cancelled.")
        except EOFError:
            return


def _key_bindings() -> KeyBindings:
    bindings = KeyBindings()

    @bindings.add("enter", filter=~is_searching & ~completion_is_selected)
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        _, unfinished = split_statements(buffer.text)
        if unfinished and buffer.text.rpartition("\n")[2].strip():
            buffer.newline(copy_margin=False)
        else:
            buffer.validate_and_handle()

    @bindings.add("enter", filter=completion_is_selected)
    def take_completion(event: KeyPressEvent) -> None:
        event.current_buffer.complete_state = None

    return bindings


def _history() -> History:
    try:
        folder = user_state_path("graphdb", appauthor=False, ensure_exists=True)
        (folder / "history").touch(mode=0o600)
    except (OSError, RuntimeError):  # no home, or not ours to write
        return InMemoryHistory()
    return FileHistory(folder / "history")
