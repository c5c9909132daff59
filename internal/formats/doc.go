// Package formats has only tests: that the data of each release keeps opening, and that a later release's is refused.
//
// testdata has a data folder and a PostgreSQL database for each schema.DataFormat, as the release that brought
// that format wrote them. They are never written again. After raising schema.DataFormat, add its pair with
//
//	go test ./internal/formats -run WriteSample -write
//
// To cover a new kind of data, make it in TestWriteSample, and check it in the samples from that format on.
package formats
