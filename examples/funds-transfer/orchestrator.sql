CREATE TABLE transfers (
  id BIGINT PRIMARY KEY,
  payer INT NOT NULL,
  payee INT NOT NULL,
  amount DECIMAL(12, 2) NOT NULL CHECK (amount > 0),
  state ENUM('withdrawing', 'depositing', 'refunding', 'completed', 'compensated') NOT NULL,
  attempts INT NOT NULL DEFAULT 0,
  due_at DATETIME(3),                       -- when to ask again; NULL if no reply is awaited
  flagged BOOLEAN NOT NULL DEFAULT FALSE,   -- it waits for a person
  KEY (due_at)
);

DELIMITER //
-- Sends the command of the transfer's state, if it has one. The waits are 0.5, 1, 2 and 4 seconds.
CREATE PROCEDURE ask(transfer BIGINT)
BEGIN
  INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
  SELECT IF(state = 'depositing', 'bank_b', 'bank_a'), id, 'Post', JSON_OBJECT(
    'transfer', id, 'step', CONCAT(state), 'account', IF(state = 'depositing', payee, payer),
    'amount', CONCAT(IF(state = 'withdrawing', -amount, amount)))
  FROM transfers WHERE id = transfer AND state NOT IN ('completed', 'compensated');
  UPDATE transfers
  SET due_at = IF(state IN ('completed', 'compensated'), NULL, NOW(3) + INTERVAL (500000 << attempts) MICROSECOND),
    attempts = attempts + 1, flagged = FALSE
  WHERE id = transfer;
END //

CREATE PROCEDURE start_transfer(transfer BIGINT, the_payer INT, the_payee INT, the_amount DECIMAL(12, 2))
BEGIN
  START TRANSACTION;
  INSERT INTO transfers (id, payer, payee, amount, state) VALUES (transfer, the_payer, the_payee, the_amount, 'withdrawing');
  CALL ask(transfer);
  COMMIT;
END //

-- Runs in binwake's transaction. A reply to a step that has passed changes nothing; a late one ends a flag.
CREATE PROCEDURE take_reply(transfer BIGINT, step VARCHAR(20), outcome VARCHAR(20))
BEGIN
  UPDATE transfers SET attempts = 0, state = CASE CONCAT(step, ' ', outcome)
    WHEN 'withdrawing done' THEN 'depositing'
    WHEN 'withdrawing refused' THEN 'compensated'
    WHEN 'depositing done' THEN 'completed'
    WHEN 'depositing refused' THEN 'refunding'
    WHEN 'refunding done' THEN 'compensated' END
  WHERE id = transfer AND state = step;
  IF ROW_COUNT() = 1 THEN CALL ask(transfer); END IF;
END //

-- Silence does not say that a step failed, so it is never a reason to compensate.
CREATE EVENT ask_again ON SCHEDULE EVERY 1 SECOND DO
overdue: LOOP
  SELECT MIN(id) INTO @transfer FROM transfers WHERE due_at < NOW(3);  -- SET would lock the index, and deadlock
  IF @transfer IS NULL THEN LEAVE overdue; END IF;
  START TRANSACTION;
  SELECT MAX(IF(due_at < NOW(3), attempts, NULL)) INTO @attempts FROM transfers WHERE id = @transfer FOR UPDATE;
  IF @attempts >= 4 THEN
    UPDATE transfers SET flagged = TRUE, due_at = NULL WHERE id = @transfer;
  ELSEIF @attempts IS NOT NULL THEN
    CALL ask(@transfer);
  END IF;
  COMMIT;
END LOOP //

-- For the person who has mended the cause.
CREATE PROCEDURE resume_transfer(transfer BIGINT)
BEGIN
  START TRANSACTION;
  UPDATE transfers SET attempts = 0 WHERE id = transfer AND flagged;
  IF ROW_COUNT() = 1 THEN CALL ask(transfer); END IF;
  COMMIT;
END //
DELIMITER ;
