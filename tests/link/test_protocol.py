"""The frames and the stored records, on the host's run of the firmware's own source."""

from array import array
from binascii import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lambfw import storage
from lambfw.protocol import Channel, Lost, Refused, decode, encode

kinds = st.sampled_from(["hello", "data", "ok", "verdict"])
numbers = st.integers(0, 2**29 - 1)
payloads = st.binary(max_size=200).filter(lambda payload: b"\n" not in payload)


class Wire:
    """What is written to it can be read back, `step` bytes at a time."""

    line_bytes = 200

    def __init__(self, step=1000):
        self.content, self.step = b"", step

    def read(self, timeout_ms):
        data, self.content = self.content[: self.step], self.content[self.step :]
        return data

    def write(self, data, timeout_ms):
        self.content += data
        return True


def ends(wire, number=7):
    pair = [Channel(wire, lambda: None, 60_000) for _ in range(2)]
    for channel in pair:
        channel.begin(number)
    return pair


@given(kinds, numbers, payloads)
def test_a_frame_decodes_to_what_was_encoded(kind, number, payload):
    assert decode(encode(kind, number, payload)) == (kind, number, payload)


@given(kinds, numbers, payloads, st.data())
def test_a_changed_byte_never_gives_another_frame(kind, number, payload, data):
    line = bytearray(encode(kind, number, payload))
    line[data.draw(st.integers(0, len(line) - 1))] ^= data.draw(st.integers(1, 255))
    frame = decode(bytes(line))
    assert frame[0] == "noise" or frame == (kind, number, payload)


@given(st.binary(max_size=60))
def test_a_checksum_on_nonsense_is_no_error(nonsense):
    line = b"#L1" + nonsense
    assert isinstance(decode(line + b" %08x\r\n" % crc32(line))[1], int)


def test_another_version_is_named():
    line = b"#L2 ok 5 {}"
    assert decode(line + b" %08x\r\n" % crc32(line)) == ("version", 0, b"2")


@given(st.lists(st.integers(0, 65535), min_size=1, max_size=400), st.integers(1, 300), numbers)
def test_samples_cross_as_printable_text_however_the_bytes_arrive(values, step, number):
    wire = Wire(step)
    sender, receiver = ends(wire, number)
    sender.send_data(array("H", values), 2)
    assert all(32 <= byte < 127 or byte in b"\r\n" for byte in wire.content)
    samples = array("H", bytes(2 * len(values)))
    receiver.receive_samples(samples)
    assert samples.tolist() == values


@pytest.mark.parametrize("order", [(0, 2, 3), (1, 0, 2, 3), (0, 1, 3, 2)])
def test_a_lost_or_misplaced_chunk_is_noticed(order):
    wire = Wire()
    sender, receiver = ends(wire)
    sender.send_data(bytes(4 * sender.chunk_bytes))
    lines = wire.content.splitlines(keepends=True)
    wire.content = b"".join(lines[index] for index in order)
    with pytest.raises(Lost):
        list(receiver.chunks(4 * sender.chunk_bytes))


def test_more_data_than_stated_is_refused():
    sender, receiver = ends(Wire())
    sender.send_data(bytes(50))
    with pytest.raises(Refused):
        receiver.receive_samples(array("H", [0] * 10))


def test_an_endless_line_is_dropped_and_the_next_frame_read():
    wire = Wire(150)
    wire.content = b"x" * 100_000 + b"\n" + encode("ok", 7, b"1")
    channel = ends(wire)[0]
    assert len(channel.receive(60_000)[2]) < 500
    assert channel.expect("ok") == b"1"


@given(st.lists(st.binary(min_size=1, max_size=40), min_size=1, max_size=6), st.data())
def test_damage_to_one_stored_record_costs_that_record_alone(records, data):
    stored = [bytearray(storage.header(record) + record) for record in records]
    assert list(storage.records(b"".join(stored))) == records
    hit = data.draw(st.integers(0, len(records) - 1))
    stored[hit][data.draw(st.integers(0, len(stored[hit]) - 1))] ^= 0x10
    assert list(storage.records(b"".join(stored))) == records[:hit] + records[hit + 1 :]
