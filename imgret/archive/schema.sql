CREATE TABLE state (
    settings TEXT NOT NULL,
    metric TEXT,
    fitted_tiles INTEGER NOT NULL DEFAULT 0,
    novel_tiles INTEGER NOT NULL DEFAULT 0,
    -- When a new scene last came, in seconds since 1970.
    arrived REAL
);
-- Every immutable file. One that nothing needs any more is deleted some time after `retired`.
CREATE TABLE files (
    name TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    checksum TEXT NOT NULL,
    modified INTEGER NOT NULL,
    retired REAL,
    -- Its checksum when a check found it damaged, and confined the damage to some scenes.
    as_found TEXT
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
    removed REAL,
    -- The format under which it was described. Format 1 has no hot objects.
    format INTEGER NOT NULL,
    -- Its serial when it was first described. A watch tests only what has arrived after it.
    arrival INTEGER NOT NULL,
    -- The files with which its scaling was pooled, if it declares none.
    lot TEXT,
    -- Changes when the files that hold its pixels do. NULL where that was not noted.
    stamp TEXT,
    -- The URL of a remote raster, without its signature.
    address TEXT,
    -- 'tiles' or 'descriptors', if a check has found those damaged.
    damage TEXT
);
CREATE INDEX scenes_by_lot ON scenes (lot) WHERE lot IS NOT NULL;
CREATE INDEX scenes_by_address ON scenes (address) WHERE address IS NOT NULL;
CREATE INDEX damaged_scenes ON scenes (serial) WHERE damage IS NOT NULL;
CREATE INDEX scenes_by_date ON scenes (date);
CREATE INDEX scenes_of_format_1 ON scenes (serial) WHERE format = 1;
CREATE INDEX scenes_by_key ON scenes (key);
CREATE INDEX scenes_by_acquisition ON scenes (acquisition) WHERE acquisition IS NOT NULL;
-- The tombstones.
CREATE INDEX removed_scenes ON scenes (serial) WHERE removed IS NOT NULL;
-- The fields are those of tiles/hot_objects.py.
CREATE TABLE hot_objects (
    scene INTEGER NOT NULL,
    event INTEGER,
    hot_pixels INTEGER NOT NULL,
    hot_area REAL NOT NULL,
    confidence REAL NOT NULL,
    temperature_k REAL,
    power_mw REAL,
    saturated REAL,
    lower_bound INTEGER NOT NULL,
    lon REAL,
    lat REAL,
    hottest_lon REAL,
    hottest_lat REAL,
    outline BLOB NOT NULL,
    footprint BLOB,
    tiles TEXT NOT NULL
);
CREATE INDEX hot_objects_by_scene ON hot_objects (scene);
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
-- The fields are those of place_table.py.
CREATE TABLE places (
    name TEXT PRIMARY KEY,
    lon REAL NOT NULL,
    lat REAL NOT NULL,
    outline BLOB,
    unnamed INTEGER NOT NULL
);
-- When scenes that the user has removed first came, in case they come again.
CREATE TABLE past_arrivals (key TEXT PRIMARY KEY, arrival INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE watches (
    name TEXT PRIMARY KEY,
    definition TEXT NOT NULL,
    metric TEXT NOT NULL,
    descriptors BLOB NOT NULL,
    measures BLOB NOT NULL,
    last_scene INTEGER NOT NULL,
    -- For a watch on matches, the arrays of search/matches/model.py as a .npz file.
    model BLOB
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
    -- Why it did not take the alert at the last try.
    refusal TEXT,
    PRIMARY KEY (alert, receiver)
);
