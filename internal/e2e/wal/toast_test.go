package wal

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachOfManyUpdatesGetsItsOwnToastValue(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) { log([meta.id, doc.n, "big" in doc ? doc.big.trim() : "absent"].join()); }`
	for _, table := range []string{"a", "b"} {
		w.Exec(fmt.Sprintf(`CREATE TABLE %[1]s (id int PRIMARY KEY, n int, big text); ALTER TABLE %[1]s ALTER big SET STORAGE EXTERNAL;
			INSERT INTO %[1]s SELECT n, 0, rpad('%[1]s' || n, CASE WHEN n BETWEEN 20 AND 23 THEN 3000000 ELSE 3000 END) FROM generate_series(1, 60) n`, table))
		w.deploy(table, table, code, fromNow)
	}

	// Rows are read ahead across transactions, another table's changes, a new key, a new column and rows too large for one batch.
	w.Producer.Stop()
	var wantA, wantB []string
	for id := 1; id <= 60; id++ {
		w.Exec(fmt.Sprintf("UPDATE a SET n = 1 WHERE id = %[1]d; UPDATE b SET n = 2 WHERE id = 61 - %[1]d", id))
		wantA, wantB = append(wantA, fmt.Sprintf("%d,1,a%[1]d", id)), append(wantB, fmt.Sprintf("%d,2,b%[1]d", id))
		switch id {
		case 10:
			w.Exec("DELETE FROM a WHERE id = 10")
			wantA[id-1] = "10,1,absent"
		case 40:
			w.Exec("UPDATE a SET id = 100 WHERE id = 40")
			wantA[id-1] = "40,1,absent"
		case 50:
			w.Exec("ALTER TABLE b ADD extra int")
		}
	}
	w.Producer.Start()
	assert.ElementsMatch(t, append(wantA, "100,1,a40"), w.news("a"))
	assert.ElementsMatch(t, wantB, w.news("b"))
}
