-- Not part of the pattern: a deposit request is lost by sending it to a topic that nobody reads.
CREATE TABLE losses (transfer BIGINT PRIMARY KEY, attempts INT NOT NULL);

CREATE TRIGGER lose_deposits BEFORE INSERT ON outbox FOR EACH ROW
  SET NEW.aggregatetype = IF(NEW.aggregatetype = 'bank_b' AND EXISTS (
    SELECT 1 FROM losses JOIN transfers ON id = transfer
    WHERE transfer = CAST(NEW.aggregateid AS SIGNED) AND transfers.attempts < losses.attempts
  ), 'lost', NEW.aggregatetype);
