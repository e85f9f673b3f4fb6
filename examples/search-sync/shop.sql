CREATE TABLE orders (
  id BIGINT PRIMARY KEY,
  customer VARCHAR(80) NOT NULL,
  status ENUM('WAIT_PAY', 'PAID') NOT NULL,
  total DECIMAL(12, 2) NOT NULL,
  created_at DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
);

CREATE TABLE order_items (
  id BIGINT PRIMARY KEY,
  order_id BIGINT NOT NULL,
  title VARCHAR(120) NOT NULL,
  KEY (order_id)
);

INSERT INTO orders (id, customer, status, total) VALUES (1, 'Tea House', 'PAID', 44.48), (2, 'Corner Café', 'WAIT_PAY', 9.50);
INSERT INTO order_items VALUES (1, 1, 'Stainless kettle'), (2, 1, 'Green tea'), (3, 2, 'Espresso cups');
