CREATE TABLE accounts (id INT PRIMARY KEY, balance DECIMAL(12, 2) NOT NULL CHECK (balance >= 0), is_open BOOLEAN NOT NULL);

-- What each command did, which is also its stored reply.
CREATE TABLE postings (
  transfer BIGINT, step VARCHAR(20), amount DECIMAL(12, 2) NOT NULL, outcome ENUM('done', 'refused') NOT NULL,
  PRIMARY KEY (transfer, step)
);

DELIMITER //
-- A refusal is an outcome and not an error. A refund is never refused.
CREATE PROCEDURE post(the_transfer BIGINT, the_step VARCHAR(20), account INT, the_amount DECIMAL(12, 2))
BEGIN
  UPDATE accounts SET balance = balance + the_amount
  WHERE id = account AND balance + the_amount >= 0 AND (is_open OR the_step = 'refunding');
  INSERT INTO postings VALUES (the_transfer, the_step, the_amount, IF(ROW_COUNT() = 1, 'done', 'refused'));
END //

CREATE PROCEDURE reply(the_transfer BIGINT, the_step VARCHAR(20))
  INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
  SELECT 'replies', transfer, 'Reply', JSON_OBJECT('transfer', transfer, 'step', step, 'outcome', CONCAT(outcome))
  FROM postings WHERE transfer = the_transfer AND step = the_step //
DELIMITER ;
