-- Changes with any of the rater's judgments, so that pages read again only those of busy raters.
-- Setting it raises the dataset's revision too, through the trigger rater_changed.
ALTER TABLE raters ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;

DROP TRIGGER judgment_added;
DROP TRIGGER judgment_changed;
DROP TRIGGER judgment_deleted;
CREATE TRIGGER judgment_added AFTER INSERT ON judgments BEGIN
    UPDATE raters SET stamp = random() WHERE id = new.rater_id;
END;
CREATE TRIGGER judgment_changed AFTER UPDATE ON judgments BEGIN
    UPDATE raters SET stamp = random() WHERE id IN (old.rater_id, new.rater_id);
END;
CREATE TRIGGER judgment_deleted AFTER DELETE ON judgments BEGIN
    UPDATE raters SET stamp = random() WHERE id = old.rater_id;
END;
