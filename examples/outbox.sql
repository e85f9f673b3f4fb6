-- The outbox of each service in funds-transfer and checkout. A row goes to the topic outbox.event.<aggregatetype>.
CREATE TABLE outbox (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  aggregatetype VARCHAR(40) NOT NULL,
  aggregateid VARCHAR(40) NOT NULL,
  type VARCHAR(40) NOT NULL,
  payload JSON NOT NULL
);
