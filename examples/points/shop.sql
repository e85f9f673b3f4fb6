CREATE TABLE orders (
  id BIGINT PRIMARY KEY,
  order_no VARCHAR(32) NOT NULL,
  customer_id BIGINT NOT NULL,
  status ENUM('WAIT_PAY', 'PAID', 'REFUNDED') NOT NULL,
  total DECIMAL(12, 2) NOT NULL
);

-- Places and pays these orders, and refunds every seventh.
DELIMITER //
CREATE PROCEDURE trade(first_id BIGINT, last_id BIGINT, customers INT)
BEGIN
  DECLARE n BIGINT DEFAULT first_id;
  WHILE n <= last_id DO
    INSERT INTO orders VALUES (n, CONCAT('SO-', n), 1 + n * 7919 % customers, 'WAIT_PAY', 19.90 + n % 80);
    UPDATE orders SET status = 'PAID' WHERE id = n;
    IF n % 7 = 0 THEN
      UPDATE orders SET status = 'REFUNDED' WHERE id = n;
    END IF;
    SET n = n + 1;
  END WHILE;
END //
DELIMITER ;
