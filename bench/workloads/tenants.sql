-- Many tables of one shape. `CALL fill_tenants(1000, 200000)` makes 1,000, and writes five rows to each in turn.
DELIMITER //
CREATE PROCEDURE fill_tenants(tables INT, transactions INT)
BEGIN
  DECLARE n BIGINT DEFAULT 0;
  WHILE n < tables DO
    SET @statement = CONCAT('CREATE TABLE t', n, ' (id BIGINT PRIMARY KEY, sku VARCHAR(32), price DECIMAL(10, 2), at DATETIME(6))');
    PREPARE statement FROM @statement;
    EXECUTE statement;
    SET n = n + 1;
  END WHILE;
  SET n = 0;
  WHILE n < transactions DO
    SET @statement = CONCAT('INSERT INTO t', n % tables, ' SELECT ', n * 5, ' + i, ''SKU-', n * 31 % 9973, ''', 19.99 + i, NOW(6) ',
      'FROM (SELECT 0 AS i UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4) AS five');
    PREPARE statement FROM @statement;
    EXECUTE statement;
    SET n = n + 1;
  END WHILE;
END //
DELIMITER ;
