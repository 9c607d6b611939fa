package formats

import "strings"

// IDNames say that a column identifies the thing itself, in order of preference.
// They are in lower case, and have only letters and digits.
var IDNames = strings.Fields(`mmsi icao24 medallion imei deviceid vehicleid vesselid shipid sensorid
	stationid trackerid assetid taxiid busid bikeid aircraftid animalid individuallocalidentifier trackid id
	vanid truckid lorryid carid cabid scooterid boatid trainid tramid trailerid droneid`)
