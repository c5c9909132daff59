package postgres_test

import (
	"os"
	"testing"

	"millrace/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
