// Package sqltest holds the tests of SQL as its clients meet it: drivers, psql, and a comparison with PostGIS.
package sqltest
