package server

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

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
	run    Run
	ticket *ticket
}

// save returns once the entries are on the disk.
func (x *index) save(entries ...entry) error {
	return x.write(func(tx *sql.Tx) (err error) {
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.Exec(statement, args...)
			}
		}
		text := func(data []byte, failure error) string {
			err = errors.Join(err, failure)
			return string(data)
		}
		for _, e := range entries {
			r := &e.run
			exec("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
				r.ID, r.Submitted.UnixMicro(), string(r.State), r.Done, string(r.Kind), r.Head, r.words(), text(jsonio.Marshal(r)))
			exec("DELETE FROM endpoints WHERE run = ?", r.ID)
			for _, arm := range r.Arms {
				for _, endpoint := range arm.Endpoints {
					exec("REPLACE INTO endpoints VALUES (?, ?)", endpoint, r.ID)
				}
			}
			if e.ticket == nil {
				exec("DELETE FROM queue WHERE run = ?", r.ID)
			} else {
				exec("REPLACE INTO queue VALUES (?, ?)", r.ID, text(encode(e.ticket)))
			}
		}
		return err
	})
}

// forget drops runs whose folders are gone.
func (x *index) forget(ids []string) error {
	return x.write(func(tx *sql.Tx) error {
		list, _ := jsonio.Marshal(ids)
		_, err1 := tx.Exec("DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?))", string(list))
		_, err2 := tx.Exec("DELETE FROM endpoints WHERE run IN (SELECT value FROM json_each(?))", string(list))
		return errors.Join(err1, err2)
	})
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

// queued is a row of the queue.
type queued struct {
	Run    Run    `json:"run"`
	Ticket ticket `json:"ticket"`
}

func (x *index) queue() ([]queued, error) {
	return rows[queued](context.Background(), x,
		`SELECT '{"run":' || runs.run || ',"ticket":' || ticket || '}' FROM queue JOIN runs ON id = queue.run ORDER BY submitted, id`)
}

// doneByID says of every run whether it is done.
func (x *index) doneByID(ctx context.Context) (map[string]int, error) {
	all, err := rows[map[string]int](ctx, x, "SELECT json_group_object(id, done) FROM runs")
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func (x *index) counts(ctx context.Context) (map[result.State]int, error) {
	all, err := rows[map[result.State]int](ctx, x, "SELECT json_group_object(state, n) FROM (SELECT state, count(*) AS n FROM runs GROUP BY state)")
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// filter chooses runs. Its zero value has them all, newest first.
type filter struct {
	id, head, kind, endpoint string
	words, states            []string
	since, until             time.Time
	oldestFirst              bool
	limit, offset            int
}

func (f filter) where() (clause string, args []any) {
	clause = " WHERE true"
	and := func(applies bool, condition string, arg any) {
		if applies {
			clause, args = clause+" AND "+condition, append(args, arg)
		}
	}
	listed, _ := jsonio.Marshal(f.states)
	and(f.id != "", "id = ?", f.id)
	and(f.head != "", "head = ?", f.head)
	and(f.kind != "", "kind = ?", f.kind)
	and(f.endpoint != "", "id IN (SELECT run FROM endpoints WHERE endpoint = ?)", f.endpoint)
	and(len(f.states) > 0, "state IN (SELECT value FROM json_each(?))", string(listed))
	and(!f.since.IsZero(), "submitted >= ?", f.since.UnixMicro())
	and(!f.until.IsZero(), "submitted < ?", f.until.UnixMicro())
	for _, word := range f.words {
		and(true, "instr(words, ?) > 0", strings.ToLower(word))
	}
	return clause, args
}

func (x *index) find(ctx context.Context, f filter) ([]Run, error) {
	where, args := f.where()
	order := " ORDER BY submitted DESC, id DESC"
	if f.oldestFirst {
		order = " ORDER BY submitted, id"
	}
	return rows[Run](ctx, x, "SELECT run FROM runs"+where+order+" LIMIT ? OFFSET ?", append(args, max(f.limit, 1), f.offset)...)
}

func (x *index) count(ctx context.Context, f filter) (n int, err error) {
	where, args := f.where()
	err = x.db.QueryRowContext(ctx, "SELECT count(*) FROM runs"+where, args...).Scan(&n)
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
