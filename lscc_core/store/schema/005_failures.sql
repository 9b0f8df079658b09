-- A prompt that the user edited. Each run keeps its own copy, so a variant may change or go.
CREATE TABLE variants (
    task TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The whole domain.Method, as JSON.
    method TEXT NOT NULL,
    PRIMARY KEY (task, name)
);

CREATE TABLE case_notes (
    pair_id INTEGER PRIMARY KEY REFERENCES pairs ON DELETE CASCADE,
    -- A JSON array.
    tags TEXT NOT NULL,
    comment TEXT NOT NULL
);

-- What the device audit found in a rationale, kept so that each is read once.
CREATE TABLE audits (
    rater_id INTEGER NOT NULL,
    pair_id INTEGER NOT NULL,
    attempt INTEGER NOT NULL DEFAULT 0,
    -- The edition of the rules. An audit by another edition is made again.
    rules INTEGER NOT NULL,
    -- The bits of analysis.devices.Flag.
    flags INTEGER NOT NULL,
    PRIMARY KEY (rater_id, pair_id, attempt),
    FOREIGN KEY (rater_id, pair_id, attempt) REFERENCES judgments ON DELETE CASCADE
) WITHOUT ROWID;
