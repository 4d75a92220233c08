// Pythia 8 and Rivet in one process, so that no event is written as text.
//
//   driver --settings
//   driver CARD EVENTS OUTPUT ANALYSIS...   (0 events: only check the card and analyses)
//
// Lines that start with "prof2-bayes " are read by pythia.py.
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

#include "Pythia8/Pythia.h"
#include "Pythia8Plugins/HepMC3.h"
#include "Rivet/AnalysisHandler.hh"

namespace {

int fail(const std::string& message) {
  std::cerr << "prof2-bayes error: " << message << std::endl;
  return 1;
}

void warn(const std::string& message) {
  std::cerr << "prof2-bayes warning: " << message << std::endl;
}

int listSettings(Pythia8::Settings& settings) {
  std::cout.precision(17);
  for (const auto& [key, parm] : settings.getParmMap(""))
    std::cout << "prof2-bayes setting: " << parm.name << " "
              << (parm.hasMin ? parm.valMin : -INFINITY) << " "
              << (parm.hasMax ? parm.valMax : INFINITY) << "\n";
  return 0;
}

// Pythia replaces a value beyond its limits, and a later Tune: line overwrites
// earlier ones, without stopping. Returns a complaint, or "" if all is as asked.
std::string findChangedValue(const std::string& card, Pythia8::Settings& settings) {
  std::map<std::string, std::pair<std::string, double>> asked;
  std::ifstream file(card);
  bool commented = false;
  for (std::string line; std::getline(file, line);) {
    for (char& character : line)
      if (character == '=') character = ' ';
    std::istringstream words(line);
    std::string name;
    double value;
    words >> name;
    if (name.rfind("/*", 0) == 0) commented = true;
    if (name.rfind("*/", 0) == 0) commented = false;
    if (!commented && words >> value && settings.isParm(name))
      asked[Pythia8::toLower(name)] = {name, value};
  }
  for (const auto& [key, setting] : asked) {
    const auto& [name, value] = setting;
    if (std::abs(settings.parm(key) - value) <= 1e-12 * std::abs(value)) continue;
    std::ostringstream complaint;
    complaint << "the card sets " << name << " to " << value << ", but Pythia would use "
              << settings.parm(key);
    return complaint.str();
  }
  return "";
}

int generate(Pythia8::Pythia& pythia, int argc, char** argv) {
  const std::string card = argv[1], output = argv[3];
  const long events = std::stol(argv[2]);
  const bool understood = pythia.readFile(card);
  if (auto complaint = findChangedValue(card, pythia.settings); !complaint.empty())
    return fail(complaint);
  if (!understood) return fail("Pythia does not understand a setting");

  Rivet::AnalysisHandler rivet;
  size_t analysesAsked = 0;
  for (int i = 4; i < argc; ++i)
    if (rivet.addAnalysis(argv[i]).analysisNames().size() != ++analysesAsked)
      return fail(std::string("Rivet does not know the analysis ") + argv[i]);
  if (events == 0) return 0;

  if (!pythia.init()) return fail("Pythia could not start with this card");
  if (pythia.info.tooLowPTmin())
    warn("Pythia raised a pTmin that is too low for this value of alpha_s");
  Pythia8::Pythia8ToHepMC converter;
  long done = 0, aborted = 0;
  while (done < events) {
    if (!pythia.next()) {
      if (pythia.info.atEndOfFile()) return fail("the input events ran out");
      if (++aborted > 100 + done) return fail("Pythia aborts most events");
      continue;
    }
    if (!converter.fillNextEvent(pythia)) return fail("an event could not be converted");
    rivet.analyze(converter.event());
    if (++done == 1 && rivet.analysisNames().size() != analysesAsked)
      return fail("an analysis does not suit these beams");
  }
  if (aborted * 100 > events) warn("Pythia aborted more than 1% of the events");
  rivet.finalize();
  rivet.writeData(output);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Pythia8::Pythia pythia(PYTHIA_XMLDOC, false);
    if (argc == 2 && std::string(argv[1]) == "--settings") return listSettings(pythia.settings);
    if (argc < 5) return fail("usage: driver CARD EVENTS OUTPUT ANALYSIS...");
    return generate(pythia, argc, argv);
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}
