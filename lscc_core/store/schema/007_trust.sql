-- How to weigh a dataset's runs, as learned from its labels. Learning again makes a new row.
CREATE TABLE recalibrations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset_id INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    task TEXT NOT NULL,
    -- The whole workflows.trust.Calibration, as JSON.
    calibration TEXT NOT NULL,
    UNIQUE (dataset_id, task)
);
