"""The schema. Step N brings a database of version N - 1 to version N.

A released step never changes: add another. Each statement ends its line with a semicolon.
`upgrade` fills in what SQL cannot.
"""

STEPS = (
    """
CREATE TABLE patients (
    patient INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_key TEXT NOT NULL UNIQUE,
    patient_uid TEXT NOT NULL,
    patient_id TEXT NOT NULL,
    name TEXT NOT NULL,
    born TEXT,
    sex TEXT NOT NULL,
    patient_words TEXT NOT NULL
);
CREATE TABLE lesions (
    lesion INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    site TEXT NOT NULL,
    detail TEXT NOT NULL,
    tracking_uid TEXT NOT NULL,
    pseudonym TEXT NOT NULL DEFAULT (lower(hex(randomblob(8))))
);
CREATE INDEX lesions_by_patient ON lesions (patient);
CREATE TABLE captures (
    capture INTEGER PRIMARY KEY AUTOINCREMENT,
    lesion INTEGER REFERENCES lesions ON DELETE CASCADE,
    day TEXT NOT NULL,
    referred INTEGER NOT NULL,
    confirmed INTEGER NOT NULL,
    words TEXT NOT NULL
);
CREATE INDEX captures_by_lesion ON captures (lesion);
CREATE INDEX confirmed_captures ON captures (lesion, day) WHERE confirmed;
CREATE TABLE contents (
    capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE,
    uid TEXT NOT NULL,
    taken_at TEXT NOT NULL,
    changed_at TEXT NOT NULL,
    decision TEXT,
    note TEXT NOT NULL,
    pathology TEXT NOT NULL,
    worklist_order TEXT NOT NULL,
    names TEXT NOT NULL,
    assessment TEXT NOT NULL
);
CREATE TABLE history (
    change INTEGER PRIMARY KEY,
    capture INTEGER NOT NULL REFERENCES captures ON DELETE CASCADE,
    at TEXT NOT NULL,
    field TEXT NOT NULL,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    old_patient TEXT,
    new_patient TEXT
);
CREATE INDEX history_by_capture ON history (capture);
CREATE TABLE outbox (
    capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE,
    queued_at TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    sent_version TEXT
);
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
""",
    """
ALTER TABLE patients ADD COLUMN risks TEXT NOT NULL DEFAULT '{}';
ALTER TABLE patients ADD COLUMN last_number INTEGER NOT NULL DEFAULT 0;
CREATE INDEX patients_by_birth ON patients (born);
ALTER TABLE lesions ADD COLUMN number INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lesions ADD COLUMN pin TEXT NOT NULL DEFAULT 'null';
ALTER TABLE lesions ADD COLUMN mark TEXT NOT NULL DEFAULT 'null';
UPDATE lesions SET number = (SELECT count(*) FROM lesions AS other
    WHERE other.patient = lesions.patient AND other.lesion <= lesions.lesion);
UPDATE patients SET last_number = (SELECT count(*) FROM lesions WHERE patient = patients.patient);
ALTER TABLE contents ADD COLUMN source TEXT NOT NULL DEFAULT '';
ALTER TABLE contents ADD COLUMN author TEXT NOT NULL DEFAULT '';
ALTER TABLE contents ADD COLUMN mm_per_pixel REAL;
ALTER TABLE contents ADD COLUMN held TEXT NOT NULL DEFAULT 'null';
ALTER TABLE contents ADD COLUMN sha256 TEXT;
CREATE INDEX contents_by_hash ON contents (sha256);
CREATE TABLE overviews (
    overview INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    uid TEXT NOT NULL,
    taken_at TEXT NOT NULL,
    sha256 TEXT NOT NULL
);
CREATE INDEX overviews_by_patient ON overviews (patient);
CREATE TABLE entries (
    entry INTEGER PRIMARY KEY AUTOINCREMENT,
    lesion INTEGER REFERENCES lesions ON DELETE CASCADE,
    capture INTEGER REFERENCES captures ON DELETE CASCADE,
    kind TEXT NOT NULL,
    day TEXT NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX entries_by_lesion ON entries (lesion);
CREATE INDEX entries_by_capture ON entries (capture);
CREATE TABLE standings (
    subject INTEGER PRIMARY KEY,
    of_lesion INTEGER UNIQUE REFERENCES lesions ON DELETE CASCADE,
    of_capture INTEGER UNIQUE REFERENCES captures ON DELETE CASCADE,
    due TEXT,
    open INTEGER NOT NULL,
    standing TEXT NOT NULL
);
CREATE INDEX due_standings ON standings (due, open) WHERE due IS NOT NULL;
CREATE TABLE changes (
    change INTEGER PRIMARY KEY,
    patient INTEGER REFERENCES patients ON DELETE CASCADE,
    lesion INTEGER REFERENCES lesions ON DELETE CASCADE,
    capture INTEGER REFERENCES captures ON DELETE CASCADE,
    at TEXT NOT NULL,
    author TEXT NOT NULL DEFAULT '',
    field TEXT NOT NULL,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    old_patient TEXT,
    new_patient TEXT
);
INSERT INTO changes (change, capture, at, field, old, new, old_patient, new_patient)
    SELECT * FROM history;
DROP TABLE history;
CREATE INDEX changes_by_patient ON changes (patient);
CREATE INDEX changes_by_lesion ON changes (lesion);
CREATE INDEX changes_by_capture ON changes (capture);
""",
)
