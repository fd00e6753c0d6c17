-- Wireshark dissector for Sumwire: the reduction protocol (docs/protocol.md) and what members send
-- each other (docs/transport.md, docs/remote-memory.md).
-- The display filter is "sumwire".

local is_first_copy, sumwire = pcall(Proto, "sumwire", "Sumwire")
if not is_first_copy then
	return -- an installed one has been loaded already
end

local PORT, VERSION, HEADER_BYTES, ELEMENTS_SHOWN = 21335, 1, 18, 8
local DSCP, TRIMMED_DSCPS = 11, { [15] = true, [19] = true }

local TYPES = {
	"UP", "DOWN", "POLL", "ACK",
	[16] = "JOIN", [17] = "RENEW", [18] = "LEAVE", [19] = "LOCATE",
	[32] = "TICKET", [33] = "WAIT", [34] = "WELCOME", [35] = "LEASE",
	[36] = "REJOIN", [37] = "FAULT", [38] = "CLOSED", [39] = "PEERS", [40] = "PING",
	[64] = "DATA", [96] = "PEER_ACK", [97] = "NACK", [98] = "PROBE", [99] = "STATUS",
	[100] = "REFUSAL",
}
local KINDS = {
	[0] = "all-reduce", "barrier", "reduce", "broadcast", "reduce-scatter", "all-gather",
	"all-to-all",
}
local ELEMENTS = {
	[0] = "f32", "bf16", "e4m3", "e5m2", "f16", "f64", "i32", "i64", "i8", "u8", "u32", "u64", "i16",
	"u16",
}
local OPERATORS = {
	[0] = "sum", "min", "max", "avg", "prod", "band", "bor", "bxor", "land", "lor", "lxor",
}
local REMOTE_CHANNEL, FIRST_WITH_PARAMETERS = 2, 3
local OPCODES = {
	[0] = "PUT", "ACCUMULATE", "REPLY", "GET", "FETCH_OP", "SWAP", "COMPARE_SWAP", "DONE", "PULL",
	"CREDIT", "SIGNAL_SET", "SIGNAL_ADD", "FLUSH", "OFFER", "EAGER", "MULTISTORE",
	"LOADREDUCE",
}
local STATUSES = {
	[0] = "ok", "no such window", "outside the window", "unaligned", "bad operator", "closed",
}
local MODES = {
	[0] = "saturate", "do not saturate", "saturate, wide average", "do not saturate, wide average",
}
local FAULTS = { [0] = "none", "timeout", "mismatch", "refused", "another rank", "local" }
local ALGORITHMS = { "direct", "ring", "hosts", "halving", "tree", "hierarchical" }
local WIRINGS = { [0] = "switched", "mesh", "torus", "irregular", "leaves" }
local OPTIONS = {
	"name", "positions", "stripes", "text", "peers", "path", "bypass", "order", "prefix", "lanes",
	"algorithm", "places", "networks", "closed",
}

-- Fields, by what follows "sumwire." in a filter.

local fields, widths = {}, {}

local function field(kind, name, label, ...)
	fields[name] = ProtoField[kind]("sumwire." .. name, label, ...)
	widths[name] = ({ ipv4 = 4, ether = 6 })[kind] or tonumber(kind:match("%d+") or 0) / 8
end

for _, row in ipairs({
	{ "uint16", "magic", "Magic", base.HEX },
	{ "uint8", "version", "Version" },
	{ "uint8", "type", "Type", base.DEC, TYPES },
	{ "uint8", "flags", "Flags", base.HEX },
	{ "bool", "flags.repeat", "Not the first copy", 8, nil, 1 },
	{ "bool", "flags.polled", "Answers a POLL", 8, nil, 2 },
	{ "bool", "flags.fence", "Flush marker", 8, nil, 4 },
	{ "bool", "flags.probe", "Tail probe", 8, nil, 4 },
	{ "bool", "flags.by_stamp", "Short results go by their stamps too", 8, nil, 16 },
	{ "bool", "flags.direct", "Can run the direct algorithm", 8, nil, 1 },
	{ "bool", "flags.done", "Has made its last call", 8, nil, 2 },
	{ "bool", "flags.asks_closed", "Asks which ranks have closed", 8, nil, 4 },
	{ "bool", "flags.closing", "Closing", 8, nil, 8 },
	{ "bool", "flags.wants_saturated", "Asks for saturation counts", 8, nil, 8 },
	{ "bool", "flags.saturated", "Has a saturation count", 8, nil, 8 },
	{ "bool", "flags.strict", "No fallback", 8, nil, 16 },
	{ "bool", "flags.hosts", "Asks for no tree", 8, nil, 32 },
	{ "bool", "flags.fell_back", "Has fallen back", 8, nil, 64 },
	{ "bool", "flags.bypass", "Has a bypass attachment", 8, nil, 128 },
	{ "bool", "flags.deep", "Partials pass between switches", 8, nil, 128 },
	{ "bool", "flags.needed", "Another rank is behind", 8, nil, 1 },
	{ "bool", "flags.idle", "In no call", 8, nil, 16 },
	{ "bool", "flags.refused", "Came too early", 8, nil, 32 },
	{ "uint8", "level", "Level" },
	{ "uint8", "channel", "Channel" },
	{ "uint16", "stripe", "Stripe" },
	{ "uint16", "child", "Child" },
	{ "uint64", "epoch", "Epoch", base.HEX },
	{ "uint64", "chunk", "Chunk" },
	{ "uint64", "stamp", "Stamp" },
	{ "uint64", "count", "Count" },
	{ "uint32", "sequence", "Collectives before it" },
	{ "uint16", "root", "Root" },
	{ "uint16", "span", "Span" },
	{ "uint16", "saturated", "Saturated elements" },
	{ "int16", "distance", "And the chunk at this distance" },
	{ "uint8", "kind", "Collective", base.DEC, KINDS },
	{ "uint8", "element_type", "Element type", base.DEC, ELEMENTS },
	{ "uint8", "op", "Operator", base.DEC, OPERATORS },
	{ "uint8", "mode", "Mode", base.DEC, MODES },
	{ "bytes", "payload", "Payload" },
	{ "string", "element", "Element" },
	{ "uint64", "seen", "Seen" },
	{ "uint32", "delay_ns", "Delay (ns)" },
	{ "uint32", "received", "Received" },
	{ "uint32", "marked", "Marked by ECN" },
	{ "uint16", "absent", "Absent ranks" },
	{ "uint16", "absent_rank", "Lowest absent rank" },
	{ "uint16", "ranges", "Ranges" },
	{ "uint64", "range.first", "First chunk" },
	{ "uint16", "range.count", "Chunks" },
	{ "uint64", "job", "Job", base.HEX },
	{ "uint64", "nonce", "Nonce", base.HEX },
	{ "uint64", "ticket", "Ticket", base.HEX },
	{ "uint64", "finished", "Finished" },
	{ "uint32", "attempt", "Attempt" },
	{ "uint32", "lease_ms", "Lease (ms)" },
	{ "uint32", "target_delay_ns", "Target delay (ns)" },
	{ "uint32", "ack_delay_ns", "ACK delay (ns)" },
	{ "uint16", "rank", "Rank" },
	{ "uint16", "size", "Size" },
	{ "uint16", "mtu", "MTU" },
	{ "uint16", "lanes", "Lanes wanted" },
	{ "uint16", "fault", "Fault", base.DEC, FAULTS },
	{ "uint8", "option", "Option", base.DEC, OPTIONS },
	{ "uint16", "option.length", "Length" },
	{ "bytes", "option.value", "Value" },
	{ "string", "name", "Tree" },
	{ "string", "text", "Text" },
	{ "uint64", "positions.base", "Base" },
	{ "bytes", "positions.ahead", "Ahead, by group of lanes" },
	{ "uint16", "positions.lanes", "Lanes" },
	{ "ipv4", "stripes.ip", "Parent's address" },
	{ "uint8", "stripes.upper", "Stripe that the parent goes by" },
	{ "uint16", "stripes.lanes", "Lanes" },
	{ "uint16", "peers.first", "First rank" },
	{ "uint64", "peers.bypass", "Peers with a bypass attachment", base.HEX },
	{ "ipv4", "peer.ip", "Address" },
	{ "uint16", "peer.port", "UDP port" },
	{ "ether", "peer.mac", "MAC address" },
	{ "uint64", "peer.nonce", "Nonce", base.HEX },
	{ "uint16", "order.rank", "Next rank in the fold" },
	{ "uint16", "order.merges", "Merges after it" },
	{ "uint16", "place.domain", "Scale-up domain" },
	{ "uint16", "place.index", "Index in the domain" },
	{ "uint16", "place.rail", "Rail" },
	{ "uint16", "networks.domains", "Domains" },
	{ "uint8", "networks.wiring", "Wiring of a domain", base.DEC, WIRINGS },
	{ "uint8", "networks.rails_meet", "Other rails are no further" },
	{ "uint64", "scale_up.rate_bps", "Scale-up rate (bit/s)" },
	{ "uint64", "scale_up.delay_ns", "Scale-up delay (ns)" },
	{ "uint64", "scale_up.frame_ns", "Scale-up time of a frame (ns)" },
	{ "uint64", "scale_out.rate_bps", "Scale-out rate (bit/s)" },
	{ "uint64", "scale_out.delay_ns", "Scale-out delay (ns)" },
	{ "uint64", "scale_out.frame_ns", "Scale-out time of a frame (ns)" },
	{ "uint16", "axis.size", "Axis size" },
	{ "uint8", "axis.wraps", "Axis wraps" },
	{ "uint64", "axis.rate_bps", "Axis rate (bit/s)" },
	{ "uint64", "axis.delay_ns", "Axis delay (ns)" },
	{ "uint64", "axis.frame_ns", "Axis time of a frame (ns)" },
	{ "uint8", "prefix", "Prefix length" },
	{ "uint8", "algorithm", "Algorithm", base.DEC, ALGORITHMS },
	{ "uint64", "path.rate_bps", "Rate (bit/s)" },
	{ "uint64", "path.round_trip_ns", "Round trip (ns)" },
	{ "uint64", "path.host_pause_ns", "Host's pause (ns)" },
	{ "uint64", "path.jitter_ns", "Jitter (ns)" },
	{ "uint32", "path.version", "Version of the path" },
	{ "uint64", "path.first_call", "First call that is planned by it" },
	{ "uint64", "path.started", "Calls started" },
	{ "uint64", "packet", "Packet" },
	{ "uint64", "call", "Call" },
	{ "uint64", "index", "Index in the call" },
	{ "uint64", "limit.call", "Limit: call" },
	{ "uint64", "limit.index", "Limit: index" },
	{ "uint64", "floor", "Lowest missing packet" },
	{ "uint16", "senders", "Ranks that have data for this one" },
	{ "bytes", "arrived", "Arrived, from there on" },
	{ "uint32", "block.distance", "Distance from the lowest missing" },
	{ "bytes", "block.arrived", "Arrived, from that distance on" },
	{ "uint8", "remote.opcode", "Opcode", base.DEC, OPCODES },
	{ "uint64", "remote.offset", "Offset" },
	{ "uint32", "remote.handle", "Window, or the request that it answers" },
	{ "uint64", "remote.value", "Length, tag or operand" },
	{ "uint32", "remote.request", "Request" },
	{ "uint16", "remote.origin", "Origin" },
	{ "uint16", "remote.status", "Status", base.DEC, STATUSES },
	{ "uint64", "remote.expected", "Expected" },
}) do
	field(row[1], row[2], row[3], row[4], row[5], row[6])
end
widths["block.arrived"] = 8
widths["remote.offset"] = 7
sumwire.fields = fields

local function note(name, text, group, severity)
	return ProtoExpert.new("sumwire." .. name, text, expert.group[group],
		expert.severity[severity])
end

local notes = {
	short = note("short", "The message ends too early", "MALFORMED", "ERROR"),
	unknown = note("unknown", "Unknown version or type", "UNDECODED", "WARN"),
	trimmed = note("trimmed", "A congested switch trimmed it", "SEQUENCE", "NOTE"),
}
sumwire.experts = notes

local dscp_field = Field.new("ip.dsfield.dscp")

-- A cursor over one message. It remembers where each field was, and stops at the captured end.

local Reader = {}
Reader.__index = Reader

function Reader:left()
	return self.tvb:len() - self.at
end

function Reader:take(tree, name, bytes)
	if self.lacked or bytes > self:left() then
		self.lacked = self.lacked or self.at + bytes
		return nil
	end
	self.ranges[name] = self.tvb(self.at, bytes)
	self.at = self.at + bytes
	return tree:add(fields[name], self.ranges[name])
end

-- Fields of a fixed width, as names with spaces between. Returns the last one's item, or nil.
function Reader:read(tree, names)
	local item
	for name in names:gmatch("%S+") do
		item = self:take(tree, name, widths[name])
	end
	return item
end

function Reader:read_until(tree, names, ending)
	while self.at < ending and not self.lacked do
		self:read(tree, names)
	end
end

function Reader:rest(tree, name, bytes)
	return bytes > 0 and self:take(tree, name, bytes) or nil
end

function Reader:number(name)
	return self.ranges[name]:uint()
end

function Reader:text(name)
	return tostring(self.ranges[name]:uint64())
end

-- Payloads are little-endian.

local function small_float(exponent_bits, fraction_bits, has_infinity)
	local top, one = 2 ^ exponent_bits - 1, 2 ^ fraction_bits
	return function(range)
		local bits = range:le_uint()
		local fraction, exponent = bits % one, math.floor(bits / one) % (top + 1)
		local sign = bits >= one * (top + 1) and -1 or 1
		if exponent == top and (has_infinity or fraction == one - 1) then
			return fraction == 0 and sign * math.huge or "nan"
		end
		local digits = exponent > 0 and one + fraction or fraction
		return sign * digits / one * 2 ^ (math.max(exponent, 1) - (top - 1) / 2)
	end
end

local DECODERS = {
	f32 = { 4, function(range) return range:le_float() end },
	bf16 = { 2, small_float(8, 7, true) },
	e4m3 = { 1, small_float(4, 3, false) },
	e5m2 = { 1, small_float(5, 2, true) },
	f16 = { 2, small_float(5, 10, true) },
	f64 = { 8, function(range) return range:le_float() end },
	i32 = { 4, function(range) return range:le_int() end },
	i64 = { 8, function(range) return range:le_int64() end },
	i8 = { 1, function(range) return range:le_int() end },
	u8 = { 1, function(range) return range:le_uint() end },
	u32 = { 4, function(range) return range:le_uint() end },
	u64 = { 8, function(range) return range:le_uint64() end },
	i16 = { 2, function(range) return range:le_int() end },
	u16 = { 2, function(range) return range:le_uint() end },
}

local function read_payload(reader, tree, holds_elements)
	local item = reader:rest(tree, "payload", reader:left())
	local decoder = DECODERS[ELEMENTS[reader:number("element_type")]]
	if not (item and decoder and holds_elements) then
		return
	end
	local payload, size = reader.ranges.payload, decoder[1]
	for i = 0, math.min(math.floor(payload:len() / size), ELEMENTS_SHOWN) - 1 do
		local range = payload(i * size, size)
		local value = decoder[2](range)
		item:add(fields.element, range,
			type(value) == "number" and ("%.17g"):format(value) or tostring(value))
	end
end

-- Each of these reads the body of a message, and returns words for the Info column.

local function collective_words(reader)
	local kind = KINDS[reader:number("kind")] or "?"
	if not kind:find("reduce") then
		return kind
	end
	return ("%s %s %s"):format(kind, ELEMENTS[reader:number("element_type")] or "?",
		OPERATORS[reader:number("op")] or "?")
end

local function read_chunk(reader, tree)
	local has_count = reader.type == "DOWN" and reader:number("flags") % 16 >= 8
	reader:read(tree, "chunk stamp count sequence root")
	reader:read(tree, has_count and "saturated" or "span")
	if not reader:read(tree, "kind element_type op mode") then
		return
	end
	local others = has_count and 0 or reader:number("span") - 1
	reader:read_until(tree, "distance", reader.at + 2 * others)
	-- Between switches, UP may carry partial sums in a wider type.
	read_payload(reader, tree, reader:number("level") == 0 or reader.type == "DOWN")
	local more = others > 0 and (" and %d more"):format(others) or ""
	local saturated = has_count and (", %d saturated"):format(reader:number("saturated")) or ""
	return ("chunk %s%s, %s"):format(reader:text("chunk"), more, collective_words(reader)) .. saturated
end

local function read_feedback(reader, tree)
	local list = reader:read(tree, "stamp seen delay_ns received marked absent absent_rank ranges")
	local words = {}
	for i = 1, list and reader:number("ranges") or 0 do
		if not reader:read(list, "range.first range.count") then
			break
		end
		words[i] = ("%s+%d"):format(reader:text("range.first"), reader:number("range.count"))
	end
	return #words > 0 and "chunks " .. table.concat(words, " ") or nil
end

local function read_option(reader, tree, name, ending)
	if name == "name" or name == "text" then
		reader:rest(tree, name, ending - reader.at)
	elseif name == "positions" then
		reader:read(tree, "positions.base")
		reader:rest(tree, "positions.ahead", ending - reader.at)
	elseif name == "stripes" then
		reader:read_until(tree, "stripes.ip stripes.upper stripes.lanes", ending)
	elseif name == "peers" then
		reader:read(tree, "peers.first")
		reader:read_until(tree, "peer.ip peer.port peer.mac peer.nonce", ending)
	elseif name == "bypass" then
		reader:read(tree, "peers.bypass")
	elseif name == "order" then
		reader:read_until(tree, "order.rank order.merges", ending)
	elseif name == "places" then
		reader:read_until(tree, "place.domain place.index place.rail", ending)
	elseif name == "networks" then
		reader:read(tree, "networks.domains networks.wiring networks.rails_meet")
		reader:read(tree, "scale_up.rate_bps scale_up.delay_ns scale_up.frame_ns")
		reader:read(tree, "scale_out.rate_bps scale_out.delay_ns scale_out.frame_ns")
		reader:read_until(tree, "axis.size axis.wraps axis.rate_bps axis.delay_ns axis.frame_ns", ending)
	elseif name == "prefix" or name == "algorithm" then
		reader:read(tree, name)
	elseif name == "path" then
		reader:read(tree, "path.rate_bps path.round_trip_ns path.host_pause_ns")
		reader:read_until(tree, "path.jitter_ns path.version path.first_call path.started", ending)
	elseif name == "lanes" then
		reader:read(tree, "positions.lanes")
	end
	reader:rest(tree, "option.value", ending - reader.at)
end

local function read_control(reader, tree)
	local words = {}
	reader:read(tree, "job nonce ticket finished attempt lease_ms target_delay_ns ack_delay_ns")
	reader:read(tree, "rank size mtu lanes fault")
	while not reader.lacked and reader:left() > 0 do
		local option = reader:read(tree, "option")
		if reader:read(option, "option.length") then
			local ending = reader.at + reader:number("option.length")
			read_option(reader, option, OPTIONS[reader:number("option")], ending)
			reader.overran = reader.overran or reader.at > ending
		end
	end
	if reader.ranges.name then
		words[1] = ('"%s" rank %d'):format(reader.ranges.name:string(), reader:number("rank")) ..
			(reader.type == "PING" and "" or " of " .. reader:number("size"))
	end
	words[#words + 1] = reader.ranges.text and reader.ranges.text:string()
	return #words > 0 and table.concat(words, ": ") or nil
end

-- What the Info column says after an opcode: a format, and the fields that it takes.
local IN_WINDOW = { " at %s of window %s", "remote.offset", "remote.handle" }
local RANGE = {
	" of %s bytes at %s of window %s", "remote.value", "remote.offset", "remote.handle",
}
local REMOTE_WORDS = {
	PUT = IN_WINDOW, ACCUMULATE = IN_WINDOW, FETCH_OP = IN_WINDOW, SWAP = IN_WINDOW,
	COMPARE_SWAP = IN_WINDOW, SIGNAL_SET = IN_WINDOW, SIGNAL_ADD = IN_WINDOW,
	GET = RANGE, MULTISTORE = RANGE, LOADREDUCE = RANGE,
	REPLY = { " at %s of request %s", "remote.offset", "remote.handle" },
	DONE = { " for request %s", "remote.handle" }, PULL = { " of request %s", "remote.handle" },
	OFFER = { " of %s bytes", "remote.offset" },
}

local function read_remote(reader, tree)
	if not reader:read(tree, "packet stamp call index remote.opcode remote.offset remote.handle") or
		not reader:read(tree, "element_type op") then
		return
	end
	local opcode, values = OPCODES[reader:number("remote.opcode")] or "?", {}
	-- A tail probe has no payload, and nothing but its number means anything.
	if reader.tvb:reported_len() == reader.at and opcode == "PUT" then
		return "packet " .. reader:text("packet")
	end
	if reader:number("remote.opcode") >= FIRST_WITH_PARAMETERS and not
		reader:read(tree, "remote.value remote.request remote.origin remote.status remote.expected")
	then
		return ("packet %s, %s"):format(reader:text("packet"), opcode)
	end
	read_payload(reader, tree, opcode == "ACCUMULATE")
	local words = REMOTE_WORDS[opcode] or { "" }
	for i = 2, 4 do
		values[i] = words[i] and reader:text(words[i])
	end
	return ("packet %s, %s" .. words[1]):format(reader:text("packet"), opcode, values[2], values[3],
		values[4])
end

local function read_data(reader, tree)
	if reader.type == "DATA" and reader:number("channel") == REMOTE_CHANNEL then
		return read_remote(reader, tree)
	end
	if reader:read(tree, "packet stamp call index count root kind element_type op mode") then
		read_payload(reader, tree, KINDS[reader:number("kind")] ~= "all-to-all")
		return ("packet %s of call %s, %s"):format(reader:text("packet"), reader:text("call"),
			collective_words(reader))
	end
end

local function read_peer_ack(reader, tree)
	if reader:read(tree, "limit.call limit.index stamp floor senders delay_ns received marked") then
		reader:rest(tree, "arrived", math.min(reader:left(), 128))
		reader:read_until(tree, "block.distance block.arrived", reader.at + reader:left())
		return "below packet " .. reader:text("floor")
	end
end

local function read_nack(reader, tree)
	return reader:read(tree, "limit.call limit.index stamp packet senders") and
		"packet " .. reader:text("packet")
end

local function read_probe(reader, tree)
	return reader:read(tree, "call") and "call " .. reader:text("call")
end

local BODIES = {
	UP = read_chunk, DOWN = read_chunk, POLL = read_feedback, ACK = read_feedback,
	DATA = read_data, STATUS = read_data, PEER_ACK = read_peer_ack, NACK = read_nack,
	PROBE = read_probe, REFUSAL = function() end,
}
local FLAGS = {
	UP = "repeat wants_saturated", DOWN = "repeat saturated",
	DATA = "repeat", POLL = "probe by_stamp", ACK = "polled fence", RENEW = "done asks_closed closing",
	JOIN = "direct done closing strict hosts fell_back bypass", WELCOME = "deep", LEASE = "needed",
	STATUS = "idle", NACK = "refused",
}

-- Between members, the header's last four fields have other meanings.
local function read_header(reader, tree)
	local flags = reader:read(tree, "magic version type flags")
	if not flags then
		return
	end
	reader.type = reader:number("version") == VERSION and TYPES[reader:number("type")]
	for name in (FLAGS[reader.type] or ""):gmatch("%S+") do
		flags:add(fields["flags." .. name], reader.ranges.flags)
	end
	return reader:read(tree,
		reader:number("type") < 64 and "level stripe child epoch" or "channel saturated rank nonce")
end

local function dscp()
	local found = { dscp_field() }
	return found[1] and found[#found].value
end

local function has_magic(tvb)
	return tvb:len() >= 2 and tvb(0, 2):raw() == "SW"
end

function sumwire.dissector(tvb, pinfo, root)
	if not has_magic(tvb) then
		return 0
	end
	local reader = setmetatable({ tvb = tvb, at = 0, ranges = {} }, Reader)
	local tree = root:add(sumwire, tvb())
	local whole = read_header(reader, tree)
	local words = whole and reader.type and (BODIES[reader.type] or read_control)(reader, tree)
	local info = (reader.type or "Unknown") .. (words and " " .. words or "")

	if whole and not reader.type then
		tree:add_proto_expert_info(notes.unknown)
	elseif TRIMMED_DSCPS[dscp()] then
		tree:add_proto_expert_info(notes.trimmed)
		info = info .. " [trimmed]"
	elseif reader.overran or (reader.lacked or 0) > tvb:reported_len() then
		tree:add_proto_expert_info(notes.short)
	end
	if whole and (FLAGS[reader.type] or ""):find("^repeat") and reader:number("flags") % 2 == 1 then
		info = info .. " [repeat]"
	end
	tree:append_text(", " .. info)
	pinfo.cols.protocol = "Sumwire"
	pinfo.cols.info = info
	return tvb:len()
end

-- Members use any port between themselves, so there the DSCP and the header tell.
sumwire:register_heuristic("udp", function(tvb, pinfo, root)
	local is_ours = tvb:len() >= HEADER_BYTES and has_magic(tvb) and
		(dscp() == DSCP or TRIMMED_DSCPS[dscp()])
	return is_ours and sumwire.dissector(tvb, pinfo, root) > 0 or false
end)
DissectorTable.get("udp.port"):add(PORT, sumwire)
