CREATE TABLE orders (
  id BIGINT PRIMARY KEY,
  customer INT NOT NULL,
  sku INT NOT NULL,
  units INT NOT NULL CHECK (units > 0),
  total DECIMAL(12, 2) NOT NULL,
  status ENUM('RESERVING', 'WAIT_PAY', 'PAID', 'CLOSED') NOT NULL,
  pay_by DATETIME(3) NOT NULL,
  payment BIGINT,
  KEY (status, pay_by)
);

DELIMITER //
CREATE PROCEDURE tell_stock(the_order BIGINT, command VARCHAR(20))
  INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
  SELECT 'stock', id, command, JSON_OBJECT('order_id', id, 'sku', sku, 'units', units) FROM orders WHERE id = the_order //

CREATE PROCEDURE place_order(the_order BIGINT, the_customer INT, the_sku INT, the_units INT, seconds_to_pay INT)
BEGIN
  START TRANSACTION;
  INSERT INTO orders
  VALUES (the_order, the_customer, the_sku, the_units, the_units * 9.95, 'RESERVING', NOW(3) + INTERVAL seconds_to_pay SECOND, NULL);
  CALL tell_stock(the_order, 'Try');
  COMMIT;
END //

-- This and close_order race. The row's lock lets one conditional UPDATE win, and the winner alone sends its command.
CREATE PROCEDURE take_payment(the_order BIGINT, the_payment BIGINT)
BEGIN
  UPDATE orders SET status = 'PAID', payment = the_payment WHERE id = the_order AND status = 'WAIT_PAY';
  IF ROW_COUNT() = 1 THEN
    CALL tell_stock(the_order, 'Confirm');
  ELSEIF NOT EXISTS (SELECT 1 FROM orders WHERE id = the_order AND payment = the_payment) THEN
    INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
    VALUES ('payments', the_order, 'Refund', JSON_OBJECT('payment', the_payment));
  END IF;
END //

CREATE PROCEDURE close_order(the_order BIGINT)
BEGIN
  UPDATE orders SET status = 'CLOSED' WHERE id = the_order AND status IN ('RESERVING', 'WAIT_PAY');
  IF ROW_COUNT() = 1 THEN CALL tell_stock(the_order, 'Cancel'); END IF;
END //

CREATE EVENT close_unpaid ON SCHEDULE EVERY 1 SECOND DO
overdue: LOOP
  -- SET would lock the index, and deadlock with a payment.
  SELECT MIN(id) INTO @overdue FROM orders WHERE status IN ('RESERVING', 'WAIT_PAY') AND pay_by < NOW(3);
  IF @overdue IS NULL THEN LEAVE overdue; END IF;
  START TRANSACTION;
  CALL close_order(@overdue);
  COMMIT;
END LOOP //
DELIMITER ;
