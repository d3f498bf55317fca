"""The tables of the campaign's file, and the migration to them. docs/campaign-file.md describes both."""

import json
import sqlite3

from alp_gym.buyer.terms import ANSWERS_AT_A_PAYMENT, MAX_ANSWERS, Source
from alp_gym.support.money import NANOS_PER_MICRO

FORMAT_VERSION = 2

_ITEM_TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE items (item INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, cells TEXT NOT NULL);
CREATE TABLE pool (
    place INTEGER PRIMARY KEY, item INTEGER NOT NULL UNIQUE REFERENCES items,
    numbers BLOB NOT NULL, originals TEXT NOT NULL
);
CREATE TABLE gold (item INTEGER PRIMARY KEY REFERENCES items, label INTEGER NOT NULL)
"""
_ANSWER_TABLES = """
CREATE TABLE sources (
    name TEXT PRIMARY KEY, price_nanos INTEGER NOT NULL, max_answers INTEGER NOT NULL,
    trusted INTEGER NOT NULL, fee_nanos INTEGER NOT NULL, is_payment INTEGER NOT NULL,
    offered INTEGER NOT NULL, connection TEXT NOT NULL
);
CREATE TABLE batches (
    batch INTEGER PRIMARY KEY, source TEXT NOT NULL REFERENCES sources, price_nanos INTEGER NOT NULL,
    fee_nanos INTEGER NOT NULL, answers_per_item INTEGER NOT NULL, kind TEXT NOT NULL,
    reason TEXT NOT NULL, cancelled INTEGER NOT NULL
);
CREATE TABLE postings (
    batch INTEGER NOT NULL REFERENCES batches, item INTEGER NOT NULL REFERENCES items, UNIQUE (item, batch)
);
CREATE TABLE imports (
    import INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, digest TEXT NOT NULL, saved REAL,
    undone INTEGER NOT NULL
);
CREATE TABLE answers (
    answer INTEGER PRIMARY KEY, import INTEGER NOT NULL REFERENCES imports,
    batch INTEGER NOT NULL, item INTEGER NOT NULL, answer_id TEXT NOT NULL, worker TEXT NOT NULL,
    text TEXT NOT NULL, label INTEGER, left_out INTEGER NOT NULL, cost_nanos INTEGER NOT NULL,
    FOREIGN KEY (item, batch) REFERENCES postings (item, batch)
);
CREATE TABLE withdrawals (
    import INTEGER NOT NULL REFERENCES imports, answer INTEGER NOT NULL REFERENCES answers
);
CREATE TABLE sightings (
    answer INTEGER NOT NULL REFERENCES answers, import INTEGER NOT NULL REFERENCES imports,
    changed REAL, reviewed INTEGER, PRIMARY KEY (answer, import)
) WITHOUT ROWID;
CREATE TABLE calls (
    call INTEGER PRIMARY KEY AUTOINCREMENT, batch INTEGER NOT NULL REFERENCES batches, nanos INTEGER NOT NULL
);
CREATE TABLE set_aside (worker TEXT NOT NULL, source TEXT NOT NULL, PRIMARY KEY (worker, source));
CREATE TABLE outputs (digest TEXT PRIMARY KEY, kind TEXT NOT NULL);
CREATE VIEW standing_answers AS
    SELECT answers.* FROM answers JOIN imports USING (import)
    WHERE NOT undone
    AND answer NOT IN (SELECT answer FROM withdrawals JOIN imports USING (import) WHERE NOT undone)
"""

_REPLACED_SINCE_1 = ("withdrawals", "answers", "imports", "postings", "batches")
_ROWS_FROM_1 = """
INSERT INTO batches
    SELECT batch, name, price_nanos, 1000 * (answer_micros - payment_micros), :labels_per_item,
        CASE WHEN batch > 0 THEN 'round' ELSE 'earlier' END, reason, cancelled
    FROM old_batches JOIN sources ON price_nanos = 1000 * payment_micros;
INSERT INTO postings SELECT * FROM old_postings ORDER BY rowid;
-- When a file was saved was not stored. A correction must still outlast the file that it corrected.
INSERT INTO imports
    SELECT import, source, CASE WHEN import > 0 THEN 'results' ELSE 'earlier' END, digest,
        CASE WHEN import IN (SELECT import FROM old_withdrawals) THEN :last_written END, undone
    FROM old_imports;
INSERT INTO answers
    SELECT answer, import, batch, item, CASE WHEN has_ids THEN key ELSE '' END,
        CASE WHEN has_ids THEN '' ELSE key END, text, label, 0, 1000 * answer_micros
    FROM old_answers JOIN old_batches USING (batch) JOIN (
        SELECT import, replace(key_column, '_', '') GLOB '*assignmentid'
            OR replace(key_column, '_', '') GLOB '*annotationid' AS has_ids FROM old_imports
    ) USING (import);
INSERT INTO withdrawals SELECT * FROM old_withdrawals;
-- An answer that was withdrawn, and not revised, had been left out.
INSERT INTO answers
    SELECT NULL, gone.import, batch, item, answer_id, worker, text, NULL, 1, 0
    FROM old_withdrawals AS gone JOIN answers USING (answer) WHERE (gone.import, item, answer_id || worker)
        NOT IN (SELECT import, item, key FROM old_answers);
INSERT INTO sightings
    SELECT answer, import, NULL, nullif(left_out, 0) FROM answers WHERE answer_id || worker != ''
"""


def create_tables(database: sqlite3.Connection) -> None:
    _run(database, f"{_ITEM_TABLES};{_ANSWER_TABLES}; PRAGMA user_version = {FORMAT_VERSION}")


def migrate_from_1(database: sqlite3.Connection, last_written: float) -> None:
    """Version 1 had prices and no sources, and counted in millionths of a dollar."""
    database.execute("DROP VIEW charged_answers")
    for table in _REPLACED_SINCE_1:
        _run(
            database,
            f"CREATE TEMP TABLE old_{table} AS SELECT * FROM {table} ORDER BY rowid; DROP TABLE {table}",
        )
    _run(database, f"{_ANSWER_TABLES}; PRAGMA user_version = 2")

    setup = json.loads(database.execute("SELECT json FROM facts WHERE name = 'settings'").fetchone()[0])
    offered = setup.pop("payment_micros")
    used = [micros for (micros,) in database.execute("SELECT payment_micros FROM old_batches")]
    for micros in sorted({*offered, *used}):
        source = Source.at_payment(NANOS_PER_MICRO * micros)
        fee_nanos = NANOS_PER_MICRO * (round(micros * (1 + setup["fee"])) - micros)
        most = min(max(2 * setup["labels_per_item"], ANSWERS_AT_A_PAYMENT), MAX_ANSWERS)
        row = [source.name, source.price_nanos, most, fee_nanos, micros in offered]
        database.execute("INSERT INTO sources VALUES (?, ?, ?, 0, ?, 1, ?, '{}')", row)
    setup["budget_nanos"] = NANOS_PER_MICRO * setup.pop("budget_micros")
    database.execute("UPDATE facts SET name = 'setup', json = ? WHERE name = 'settings'", [json.dumps(setup)])
    _run(database, _ROWS_FROM_1, labels_per_item=setup["labels_per_item"], last_written=last_written)


def _run(database: sqlite3.Connection, script: str, **values: float) -> None:
    for statement in script.split(";"):  # `executescript` would commit first.
        database.execute(statement, values)
