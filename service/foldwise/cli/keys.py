"""`foldwise keys`. It works on the database itself, so it needs the service's settings and no running service."""

from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, help="Make, list and revoke API keys.")


@app.command()
def create(
    project: Annotated[str, typer.Option(help="Made if it is new. `default` has what was stored without a key.")],
    name: Annotated[str | None, typer.Option(help="Who or what the key is for.")] = None,
) -> None:
    """Print a new key, which cannot be shown again. From the first key on, every request needs one."""
    from foldwise.cli.opening import opened_store
    from foldwise.services.keys import any_key_made, create_key, has_keyless_data

    with opened_store() as store:
        is_first = not any_key_made(store)
        typer.echo(create_key(store, project, name))
        if is_first:
            # In a wrong folder the key would go to a new database, and leave the service's own open.
            typer.echo(f"Every request to the service of {store.database.engine.url} now needs a key.", err=True)
        if has_keyless_data(store):
            advice = "It is reached with a key from `foldwise keys create --project default`."
            typer.echo(f"What was stored without a key is in the project 'default'. {advice}", err=True)


@app.command("list")
def list_(project: Annotated[str | None, typer.Option(help="Only this project's.")] = None) -> None:
    """List the keys, oldest first."""
    from foldwise.cli.opening import opened_store
    from foldwise.services.keys import list_keys

    rows = [("ID", "PROJECT", "KEY", "CREATED", "REVOKED", "NAME")]
    with opened_store() as store:
        for key in list_keys(store, project):
            created, revoked = (
                f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else "-" for time in (key.created_at, key.revoked_at)
            )
            rows.append((key.id, key.project, f"{key.prefix}...", created, revoked, key.name or "-"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@app.command()
def revoke(key: Annotated[str, typer.Argument(help="An id from `foldwise keys list`, or the key itself.")]) -> None:
    """Revoke a key for good. Its project's data stays, and so does the need for a key."""
    from foldwise.cli.opening import opened_store
    from foldwise.services.keys import revoke_key

    with opened_store() as store:
        typer.echo(f"Revoked {revoke_key(store, key)}.")
