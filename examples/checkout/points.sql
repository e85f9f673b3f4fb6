CREATE TABLE balances (customer INT PRIMARY KEY, points BIGINT NOT NULL);
