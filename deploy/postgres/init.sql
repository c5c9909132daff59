-- The role that millrace signs in as, and a database that it owns. It is no superuser.
\getenv password POSTGRES_PASSWORD
CREATE ROLE millrace LOGIN REPLICATION PASSWORD :'password';
CREATE DATABASE millrace OWNER millrace;

-- The superuser was given the same password. It keeps the local socket.
ALTER ROLE postgres PASSWORD NULL;

-- The metadata keyspace postgres.millrace.timers is made here by the first deploy.
\connect millrace
CREATE SCHEMA AUTHORIZATION millrace;
