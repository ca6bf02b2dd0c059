// Joins the chip's USB serial port to a pty's master, as a PC's driver would.
import fs from 'node:fs';
import { library, readReady } from './host.mjs';

const BUFFER_BYTES = 4096;
const PACKET_US = 50; // 64 bytes at full speed
const DTR_AND_RTS = 3;

export class UsbSerial {
  constructor(chip, master) {
    this.usb = chip.usbCtrl;
    this.master = master;
    this.enumerated = false;
    this.open = true;
    this.toChip = Buffer.alloc(0);
    this.fromChip = Buffer.alloc(0);
    this.wantedBytes = 0;
    this.completionHeld = false;

    const cdc = (this.cdc = new library.USBCDC(this.usb));
    const settled = chip.clock.createAlarm(() => (this.enumerated = true));
    cdc.onDeviceConnected = () => settled.schedule(1e6);
    cdc.onSerialData = (packet) => (this.fromChip = Buffer.concat([this.fromChip, packet]));
    // rp2040js answers an idle read with an empty packet, which keeps the processor busy.
    this.usb.onEndpointRead = (endpoint, size) => {
      if (endpoint !== cdc.outEndpoint) return;
      this.wantedBytes = size;
      this.deliver();
    };
    // A port that is open but unread takes no more packets.
    this.complete = this.usb.indicateBufferReady.bind(this.usb);
    this.usb.indicateBufferReady = (endpoint, out) => {
      const full = this.fromChip.length > BUFFER_BYTES;
      if (full && !out && endpoint === cdc.inEndpoint) this.completionHeld = true;
      else this.complete(endpoint, out);
    };
  }

  deliver() {
    if (!this.wantedBytes || !this.toChip.length) return;
    this.usb.endpointReadDone(this.cdc.outEndpoint, this.toChip.subarray(0, this.wantedBytes), PACKET_US);
    this.toChip = this.toChip.subarray(this.wantedBytes);
    this.wantedBytes = 0;
  }

  /** Moves what can be moved, and says whether there was anything. */
  exchange() {
    if (!this.enumerated) return false;
    const arrived = this.toChip.length < BUFFER_BYTES ? readReady(this.master, BUFFER_BYTES) : Buffer.alloc(0);
    if (this.open !== (arrived !== null)) {
      this.open = !this.open;
      this.cdc.cdcSetControlLineState(this.open ? DTR_AND_RTS : 0);
    }
    if (arrived?.length) this.toChip = Buffer.concat([this.toChip, arrived]);
    this.deliver();
    return this.flush() + (arrived?.length ?? 0) > 0;
  }

  flush() {
    let sent = this.fromChip.length;
    try {
      if (sent && this.open) sent = fs.writeSync(this.master, this.fromChip);
    } catch (error) {
      if (error.code === 'EAGAIN') sent = 0;
    }
    this.fromChip = this.fromChip.subarray(sent);
    if (this.completionHeld && this.fromChip.length <= BUFFER_BYTES) {
      this.completionHeld = false;
      this.complete(this.cdc.inEndpoint, false);
    }
    return sent;
  }
}
