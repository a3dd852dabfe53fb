"""Whether this service could carry out a run now."""

from sqlalchemy.exc import SQLAlchemyError

from foldwise.services.project import Project
from foldwise.store import workers
from foldwise.store.blobs import dataset_key


def find_obstacle(project: Project) -> str | None:
    try:
        with project.store.database.read() as connection:
            has_worker = workers.any_alive(connection)
    except SQLAlchemyError:
        return "The database cannot be reached. Check that it is running."
    try:
        project.store.blobs.get(dataset_key(project.id, "iris"))
    except OSError:
        return "The blobs cannot be read. Check that FOLDWISE_DATA_DIR is the folder of this database."
    return None if has_worker else "No worker is alive, so runs stay queued. Start one with `foldwise worker`."
