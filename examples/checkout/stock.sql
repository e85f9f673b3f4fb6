CREATE TABLE stock (
  sku INT PRIMARY KEY,
  available INT NOT NULL CHECK (available >= 0),
  frozen INT NOT NULL DEFAULT 0 CHECK (frozen >= 0),
  sold INT NOT NULL DEFAULT 0
);

-- One row for each order that any command has come for. 'suspended' is a Cancel that came before its Try.
CREATE TABLE fence (
  order_id BIGINT PRIMARY KEY,
  state ENUM('tried', 'refused', 'confirmed', 'cancelled', 'suspended') NOT NULL,
  sku INT,
  units INT
);

DELIMITER //
CREATE PROCEDURE try_stock(the_order BIGINT, the_sku INT, the_units INT)
BEGIN
  DECLARE is_reserved BOOLEAN;
  INSERT IGNORE INTO fence VALUES (the_order, 'refused', the_sku, the_units);
  IF ROW_COUNT() = 1 THEN
    UPDATE stock SET available = available - the_units, frozen = frozen + the_units
    WHERE sku = the_sku AND available >= the_units;
    SET is_reserved = ROW_COUNT() = 1;
    UPDATE fence SET state = 'tried' WHERE order_id = the_order AND is_reserved;
    INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
    VALUES ('orders', the_order, IF(is_reserved, 'StockReserved', 'StockRefused'), JSON_OBJECT('order_id', the_order));
  END IF;
END //

CREATE PROCEDURE confirm_stock(the_order BIGINT)
  UPDATE fence JOIN stock USING (sku) SET state = 'confirmed', frozen = frozen - units, sold = sold + units
  WHERE order_id = the_order AND state = 'tried' //

CREATE PROCEDURE cancel_stock(the_order BIGINT)
BEGIN
  INSERT IGNORE INTO fence (order_id, state) VALUES (the_order, 'suspended');
  UPDATE fence JOIN stock USING (sku) SET state = 'cancelled', frozen = frozen - units, available = available + units
  WHERE order_id = the_order AND state = 'tried';
END //
DELIMITER ;
