-- Not part of the pattern: every twentieth Try goes astray, to a topic that nobody reads.
CREATE TRIGGER lose_tries BEFORE INSERT ON outbox FOR EACH ROW
  SET NEW.aggregatetype = IF(NEW.type = 'Try' AND NEW.aggregateid % 20 = 3 AND @resending IS NULL, 'lost', NEW.aggregatetype);

DELIMITER //
-- Sends an order's commands to the stock once more as new events, last first, and with those that were lost.
CREATE PROCEDURE resend(the_order BIGINT)
BEGIN
  SET @resending = TRUE;
  INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
  SELECT 'stock', aggregateid, type, payload FROM outbox
  WHERE aggregateid = CONCAT(the_order) AND type IN ('Try', 'Confirm', 'Cancel') ORDER BY id DESC;
  SET @resending = NULL;
END //
DELIMITER ;

CREATE INDEX by_order ON outbox (aggregateid);
