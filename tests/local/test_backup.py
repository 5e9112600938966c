import zipfile

import psycopg
import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from psycopg import sql

from itembank.errors import Conflict, InputError
from itembank.local.backup import restore_backup, write_backup
from itembank.local.cluster import Cluster
from tests.items.samples import make_item
from tests.processes import environment, run


def contents(host, name):
    """Every table's rows, as text."""
    with psycopg.connect(host=str(host), user="itembank", dbname=name) as database:
        tables = [table for (table,) in database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        query = sql.SQL("SELECT t::text FROM {} t ORDER BY 1")
        return {table: database.execute(query.format(sql.Identifier(table))).fetchall() for table in tables}


def files(data):
    return {path.relative_to(data): path.read_bytes() for path in data.glob("files/**/*") if path.is_file()}


@pytest.mark.django_db(transaction=True)
def test_a_restored_installation_has_equal_rows_and_files(tmp_path):
    make_item("加算-1")
    default_storage.save("models/one/weights.safetensors", ContentFile(b"\0\1\2"))
    write_backup(backup := tmp_path / "backup.zip")
    assert not backup.stat().st_mode & 0o077
    with pytest.raises(Conflict, match="exists already"):
        write_backup(backup)
    with pytest.raises(Conflict, match="holds data"):
        restore_backup(backup)

    restored = Cluster(tmp_path / "restored")
    with restored.running():
        run(environment(restored.data), "restore", backup)
        original = settings.DATABASES["default"]
        assert contents(restored.socket_folder, "itembank") == contents(original["HOST"], original["NAME"])
    assert files(restored.data) == files(settings.DATA)


@pytest.mark.django_db
def test_a_damaged_backup_changes_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("not a backup")
    with zipfile.ZipFile(tmp_path / "escape.zip", "w") as archive:
        archive.writestr("database.dump", "")
        archive.writestr("files/../../outside", "")
    for name in ("notes.txt", "escape.zip"):
        with pytest.raises(InputError, match="not an itembank backup"):
            restore_backup(tmp_path / name)
    assert not (settings.DATA.parent / "outside").exists()
