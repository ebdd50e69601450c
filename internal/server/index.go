package server

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
)

// migrations each take the database from one version to the next. They are only ever added to.
var migrations = []string{`
	CREATE TABLE runs (
		id TEXT PRIMARY KEY, submitted INTEGER NOT NULL, state TEXT NOT NULL, done INTEGER NOT NULL,
		kind TEXT NOT NULL, head TEXT NOT NULL, words TEXT NOT NULL, run TEXT NOT NULL
	) STRICT;
	CREATE INDEX runs_by_time ON runs (submitted, id);
	CREATE INDEX runs_by_state ON runs (state);
	CREATE TABLE endpoints (endpoint TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (endpoint, run)) STRICT, WITHOUT ROWID;
	CREATE INDEX endpoints_by_run ON endpoints (run);
	CREATE TABLE queue (run TEXT PRIMARY KEY, ticket TEXT NOT NULL) STRICT;`,
}

// index is the queue, and a list of the result folders that can be made again from them.
type index struct{ db *sql.DB }

func openIndex(path string) (*index, error) {
	// With a rollback journal the database is one file, which stays readable on a full disk.
	address := url.URL{Path: filepath.ToSlash(path)}
	db, err := sql.Open("sqlite", "file:"+address.EscapedPath()+"?_pragma=synchronous(extra)&_pragma=busy_timeout(10000)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	x := &index{db}
	if err := x.migrate(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return x, nil
}

func (x *index) migrate() error {
	var version int
	if err := x.db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return fmt.Errorf("%w; move it away, and the history is made again from the result folders", err)
	}
	if version > len(migrations) {
		return fmt.Errorf("it is of version %d, and this loadline knows up to %d; install the newer release", version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		if err := x.write(func(tx *sql.Tx) error {
			_, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[version], version+1))
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (x *index) write(change func(*sql.Tx) error) error {
	tx, err := x.db.Begin()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // a full disk has already rolled it back
		return err
	}
	return tx.Commit()
}

// entry is a run, with its ticket unless it is done.
type entry struct {
	Run    Run
	Ticket *ticket
}

// put stores one run, from its JSON and that of its ticket.
const put = `
	REPLACE INTO runs VALUES (?1, ?2, ?4 ->> 'state', ?4 ->> 'done', ?4 ->> 'kind', coalesce(?4 ->> 'head', ''), ?3, ?4);
	DELETE FROM endpoints WHERE run = ?1;
	REPLACE INTO endpoints SELECT url.value, ?1 FROM json_each(?4, '$.arms') AS arm, json_each(arm.value, '$.endpoints') AS url;
	DELETE FROM queue WHERE run = ?1;
	INSERT INTO queue SELECT ?1, ?5 WHERE ?5 != 'null'`

// save returns once the entries are on the disk.
func (x *index) save(entries ...entry) error {
	return x.write(func(tx *sql.Tx) error {
		for _, e := range entries {
			run, err1 := jsonio.Marshal(e.Run)
			ticket, err2 := encode(e.Ticket)
			_, err3 := tx.Exec(put, e.Run.ID, e.Run.Submitted.UnixMicro(), e.Run.words(), string(run), string(ticket))
			if err := cmp.Or(err1, err2, err3); err != nil {
				return err
			}
		}
		return nil
	})
}

// forgetAllBut drops the finished runs that are not among ids.
func (x *index) forgetAllBut(ids []string) error {
	return x.write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM runs WHERE done AND id NOT IN (SELECT value FROM json_each(?));
			DELETE FROM endpoints WHERE run NOT IN (SELECT id FROM runs)`, list(ids))
		return err
	})
}

// lacking are those of ids that it does not list, the newest first.
func (x *index) lacking(ids []string) ([]string, error) {
	return rows[string](context.Background(), x,
		"SELECT json_quote(value) FROM json_each(?) WHERE value NOT IN (SELECT id FROM runs) ORDER BY value DESC", list(ids))
}

// list is an argument for json_each.
func list[T ~string](items []T) string {
	data, _ := jsonio.Marshal(items) // strings cannot fail
	return string(data)
}

// rows decodes a query whose one column is JSON.
func rows[T any](ctx context.Context, x *index, query string, args ...any) (all []T, err error) {
	found, err := x.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	for found.Next() {
		var data []byte
		var row T
		if err := errors.Join(found.Scan(&data), jsonio.Unmarshal(data, &row)); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, found.Err()
}

func (x *index) queue() ([]entry, error) {
	return rows[entry](context.Background(), x,
		`SELECT '{"Run":' || runs.run || ',"Ticket":' || ticket || '}' FROM queue JOIN runs ON id = queue.run ORDER BY submitted, id`)
}

// filter chooses runs. Its zero value has them all, newest first.
type filter struct {
	where         string
	args          []any
	oldestFirst   bool
	limit, offset int
}

const atEndpoint = "id IN (SELECT run FROM endpoints WHERE endpoint = ?)"

func (f filter) and(condition string, arg any) filter {
	f.where, f.args = f.where+" AND "+condition, append(f.args, arg)
	return f
}

func measuredAt(endpoint string, limit int) filter {
	return filter{limit: limit}.and(atEndpoint, endpoint).and("state = ?", string(result.Measured))
}

func (x *index) find(ctx context.Context, f filter) ([]Run, error) {
	order := " ORDER BY submitted DESC, id DESC"
	if f.oldestFirst {
		order = " ORDER BY submitted, id"
	}
	return rows[Run](ctx, x, "SELECT run FROM runs WHERE true"+f.where+order+" LIMIT ? OFFSET ?", append(f.args, max(f.limit, 1), f.offset)...)
}

func (x *index) count(ctx context.Context, f filter) (n int, err error) {
	err = x.db.QueryRowContext(ctx, "SELECT count(*) FROM runs WHERE true"+f.where, f.args...).Scan(&n)
	return n, err
}

// measured is an endpoint, with how many runs have measured it and the latest of them.
type measured struct {
	Endpoint string `json:"endpoint"`
	Runs     int    `json:"runs"`
	Latest   Run    `json:"latest"`
}

func (x *index) endpoints(ctx context.Context) ([]measured, error) {
	return rows[measured](ctx, x, `
		SELECT json_object('endpoint', endpoint, 'runs', n, 'latest', json(runs.run)) FROM (
			SELECT endpoint, count(*) AS n, id AS latest, max(submitted) AS last
			FROM endpoints JOIN runs ON id = endpoints.run WHERE state = 'MEASURED' GROUP BY endpoint
		) JOIN runs ON id = latest ORDER BY last DESC LIMIT 1000`)
}
