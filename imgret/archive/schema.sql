CREATE TABLE state (
    settings TEXT NOT NULL,
    metric TEXT,
    fitted_tiles INTEGER NOT NULL DEFAULT 0,
    novel_tiles INTEGER NOT NULL DEFAULT 0
);
-- Every immutable file. One that nothing needs any more is deleted some time after `retired`.
CREATE TABLE files (
    name TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    checksum TEXT NOT NULL,
    modified INTEGER NOT NULL,
    retired REAL
) WITHOUT ROWID;
-- Segments hold runs of scenes in the order of their serials.
CREATE TABLE segments (
    first_scene INTEGER PRIMARY KEY,
    last_scene INTEGER NOT NULL,
    tiles INTEGER NOT NULL,
    contents TEXT NOT NULL,
    vectors TEXT NOT NULL,
    items INTEGER NOT NULL,
    search_k INTEGER NOT NULL,
    recall REAL NOT NULL
);
CREATE TABLE layouts (
    id INTEGER PRIMARY KEY,
    json TEXT NOT NULL
);
CREATE TABLE scenes (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL,
    version TEXT NOT NULL,
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    date TEXT,
    sensor TEXT,
    acquisition TEXT,
    processing TEXT,
    layout INTEGER NOT NULL,
    area BLOB,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    tiles INTEGER NOT NULL,
    removed REAL
);
CREATE INDEX scenes_by_key ON scenes (key);
CREATE INDEX scenes_by_acquisition ON scenes (acquisition) WHERE acquisition IS NOT NULL;
-- The tombstones.
CREATE INDEX removed_scenes ON scenes (serial) WHERE removed IS NOT NULL;
-- What became of each path or URL: a scene (copies share one), a failure, or neither.
CREATE TABLE sources (
    source TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    calibration TEXT,
    selection TEXT,
    key TEXT,
    reason TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    retry_at REAL
) WITHOUT ROWID;
CREATE INDEX sources_by_key ON sources (key);
CREATE INDEX failed_sources ON sources (source) WHERE reason IS NOT NULL;
CREATE TABLE attributes (
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (key, name)
) WITHOUT ROWID;
CREATE TABLE watches (
    name TEXT PRIMARY KEY,
    definition TEXT NOT NULL,
    metric TEXT NOT NULL,
    descriptors BLOB NOT NULL,
    measures BLOB NOT NULL,
    last_scene INTEGER NOT NULL
);
CREATE TABLE alerts (
    id TEXT PRIMARY KEY,
    watch TEXT NOT NULL,
    json TEXT NOT NULL
);
-- Alerts that a receiver has yet to take.
CREATE TABLE outbox (
    alert TEXT NOT NULL,
    receiver TEXT NOT NULL,
    PRIMARY KEY (alert, receiver)
);
