CREATE TABLE payments (id BIGINT PRIMARY KEY, order_id BIGINT NOT NULL, refunded BOOLEAN NOT NULL DEFAULT FALSE);

DELIMITER //
-- The gateway says that it has charged, and may say so more than once.
CREATE PROCEDURE take_callback(payment BIGINT, the_order BIGINT)
BEGIN
  START TRANSACTION;
  INSERT IGNORE INTO payments (id, order_id) VALUES (payment, the_order);
  IF ROW_COUNT() = 1 THEN
    INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
    VALUES ('orders', the_order, 'PaymentReceived', JSON_OBJECT('order_id', the_order, 'payment', payment));
  END IF;
  COMMIT;
END //
DELIMITER ;
